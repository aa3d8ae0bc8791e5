"""All that is particular to ADNI."""
