"""Genotype files and their checks."""
