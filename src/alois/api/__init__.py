"""Read the inputs, run an analysis and hand back a result."""
