"""The terms that a page of predictions explains."""

from alois.report.blocks import Term

TERMS = (
    Term(
        "Held out",
        ("held out", "held-out", "cross-validated"),
        "Predicted by a model that never saw the person.",
    ),
    Term("Default model", ("default model",), "The blend that is saved, and the one to quote."),
    Term(
        "Balanced accuracy",
        ("balanced acc",),
        "The share called rightly, averaged over the classes.",
    ),
    Term(
        "Shuffled-label test",
        ("shuffled",),
        "The same training on shuffled labels: what chance gives.",
    ),
    Term("Batch", ("batch",), "Samples measured together, as at one site or on one plate."),
)
