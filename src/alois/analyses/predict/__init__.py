"""`alois predict`: a label and a marker panel from any views."""
