"""What scores and loadings mean: pathways, covariates, networks and brain regions."""
