"""Simulated spectra and visits with a known truth, for the manual's examples and the demo."""
