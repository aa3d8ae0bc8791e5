"""The Python interface, and the steps that surround every analysis."""
