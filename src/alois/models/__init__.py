"""Estimators: whatever is learned from data is learned in `fit`."""
