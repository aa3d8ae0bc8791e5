"""The command line: flags, progress bars and exit codes."""
