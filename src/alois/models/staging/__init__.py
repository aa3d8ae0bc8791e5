"""Classifiers of mass spectra."""
