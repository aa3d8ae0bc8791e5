"""OSJNMF-C and the simpler joint non-negative matrix factorisations."""
