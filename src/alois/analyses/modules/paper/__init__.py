"""What follows the OSJNMF-C study: its design, its search of penalties and its experiments."""
