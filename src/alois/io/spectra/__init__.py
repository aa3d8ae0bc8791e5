"""Mass spectra."""
