"""From modules to claims: adjusted models, differences, replication and subtypes."""
