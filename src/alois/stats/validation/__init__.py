"""Cross-validation: folds, measures of accuracy, their intervals, and blends of models."""
