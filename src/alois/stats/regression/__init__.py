"""Adjusted models of an outcome on many scores, and of many features on a group."""
