"""Stabilised ICA and nsNMF."""
