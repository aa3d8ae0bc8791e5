"""Modules: from a cohort's views to scores, loadings, members and a test across views."""
