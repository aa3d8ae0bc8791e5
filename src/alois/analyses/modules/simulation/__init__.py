"""Simulated cohorts with planted modules, for the demo and the paper's experiments."""
