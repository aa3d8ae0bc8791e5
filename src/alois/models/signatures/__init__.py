"""Models of expression signatures."""
