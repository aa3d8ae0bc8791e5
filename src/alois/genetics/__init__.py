"""Genotypes: quality tests, ancestry, kinship, the association scan and its loci.

`people.check_people` runs before a fit. `stage.scan_traits` runs after it, on the fit's scores.
"""
