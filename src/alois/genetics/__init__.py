"""Genotypes: quality tests, ancestry, kinship, the association scan and its loci."""
