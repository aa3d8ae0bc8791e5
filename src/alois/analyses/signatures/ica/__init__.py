"""Independent component analysis, stabilised over many runs."""
