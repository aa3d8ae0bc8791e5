"""Every option, with its default and help, once for the command line and Python."""
