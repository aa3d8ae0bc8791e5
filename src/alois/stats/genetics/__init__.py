"""Statistics of genotypes."""
