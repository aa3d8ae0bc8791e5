"""From people's visits to a cross-validated forecast of an event."""
