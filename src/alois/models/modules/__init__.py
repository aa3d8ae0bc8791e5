"""Models of modules."""
