"""Numerics of mass spectra."""
