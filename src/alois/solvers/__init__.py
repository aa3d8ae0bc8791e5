"""Numerical kernels. They see arrays only."""
