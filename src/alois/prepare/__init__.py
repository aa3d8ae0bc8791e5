"""From views as they were read to views that can be fitted: normalisation, outliers, scaling."""
