"""The report on adjusted models, differences, replication and subtypes."""
