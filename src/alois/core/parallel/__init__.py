"""How work is spread, watched and resumed."""

WHOLE_RUN = "Whole run"  # the label of the progress that spans all steps
