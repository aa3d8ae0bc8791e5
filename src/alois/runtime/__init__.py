"""How work is spread, watched and resumed."""
