"""What every other package builds on: data types, table schemas, options, errors, the runner."""
