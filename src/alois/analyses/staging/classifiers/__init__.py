"""The published classifiers of spectra (Anyaiwe et al. 2018)."""
