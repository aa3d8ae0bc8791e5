"""Inference on modules: adjusted models, differences, replication and subtypes."""
