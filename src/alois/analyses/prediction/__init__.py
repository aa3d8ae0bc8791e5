"""The engine that `predict` and `staging` share: from labelled rows to scored predictions."""
