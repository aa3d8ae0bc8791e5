"""The terms that a page of modules or signatures explains."""

from alois.report.blocks import Term

TERMS = (
    Term("Score", ("score",), "How strongly one sample shows the pattern. Its sign is arbitrary."),
    Term(
        "Member",
        ("member",),
        "A feature that clearly follows the score. Its loading says how much.",
    ),
    Term(
        "Stability",
        ("stable", "stability"),
        "How well a result returns in repeated fits, from 0 to 1.",
    ),
    Term(
        "Replicated",
        ("replicated",),
        "In people who had no part in finding it, its members went together in the same "
        "directions. That says nothing of an outcome, unless the link is said to hold too.",
    ),
    Term(
        "Pathway",
        ("pathway", "enriched"),
        "A gene set that holds more members than chance would give.",
    ),
    Term("Eta", ("eta ",), "How far a score differs among several groups, from 0 to 1."),
    Term("Spearman r", ("spearman",), "A correlation of ranks, from -1 to 1."),
    Term("Odds ratio", ("odds ratio",), "The factor on the odds, for one SD more of the score."),
    Term("Hazard ratio", ("hazard ratio",), "The factor on the event's rate, for one SD more."),
    Term(
        "Adjusted Rand index",
        ("rand index",),
        "Agreement of two groupings: 0 by chance, 1 if full.",
    ),
)
