"""The sparse factor model."""
