"""The report's section on genotypes."""
