"""The joint NMF and its penalties."""
