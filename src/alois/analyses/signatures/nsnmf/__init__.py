"""Non-smooth non-negative matrix factorisation."""
