"""The sample table: who is one person, and which columns are outcomes and covariates."""
