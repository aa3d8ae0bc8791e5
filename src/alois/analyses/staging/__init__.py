"""Disease stage from mass spectra."""
