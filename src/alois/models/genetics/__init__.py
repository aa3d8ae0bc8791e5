"""Ancestry, kinship, and the scan of every SNP."""
