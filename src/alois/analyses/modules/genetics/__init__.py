"""Genotypes in `alois modules`: checks of people, the scan, and the loci that it finds."""
