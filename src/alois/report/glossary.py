"""The field's terms in plain words. A page explains those that its findings use."""

from alois.report.blocks import Outline, Term

_COMMON = (
    Term("View", ("view",), "One kind of measurement, such as MRI or expression."),
    Term("AUC", ("auc",), "How often a case ranks above a control: 0.5 is chance, 1 is perfect."),
    Term(
        "q",
        ("q <", "q ="),
        "The share of false findings to expect among those at least this strong.",
    ),
)
_AS_SPACES = str.maketrans(dict.fromkeys("(),;:'", " "))


def terms_in(content: Outline) -> list[Term]:
    """Those of the outline's own terms, and of the common ones, that its findings or cards use."""
    phrases = [*content.findings]
    for card in content.cards:
        phrases += [card.name, card.key, *(badge.text for badge in card.badges)]
        phrases += [" ".join(fact) for fact in card.facts] + ["member"] * bool(card.members)
    text = " ".join(["", *phrases]).lower().translate(_AS_SPACES)
    terms = [*content.terms, *_COMMON]
    return [term for term in terms if any(f" {cue}" in text for cue in term.cues)]
