"""Gene signatures: ICA and nsNMF of one expression table, tested against a group."""
