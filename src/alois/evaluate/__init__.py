"""Folds by person, metrics and intervals, shared by staging and progression."""
