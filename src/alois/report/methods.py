"""The methods text: what a writer says of each step that the run recorded, and nothing else.

A package lists its writers as `Topics`, and each topic is a paragraph.
"""

from typing import Any, Protocol, TypeAlias

from alois.core.ledger import DROPPED
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.report.wording import list_text, people_text

# Sources of `dropped` whose people are left out altogether. Any other is one view.
_WHOLE_STUDY = ("samples", "spectra", "views", "visits")
UNEQUAL_SPREAD = "Rank statistics were corrected for unequal variances (Brunner and Munzel 2000)."


class Writer(Protocol):
    """A function that bears the name of a step."""

    __name__: str

    def __call__(self, *args: Any, **facts: Any) -> str:
        """The step's sentences, given the result and the step's facts."""


Topics: TypeAlias = dict[str, list[Writer]]


def describe(result: ResultData, *topic_lists: Topics) -> list[str]:
    """The paragraphs of the methods, in the order in which the steps ran."""
    if not result.steps:
        return ["The release that made this result did not record its steps.", _software(result)]
    always: Topics = {"data": [saved_model]}
    writers = {
        write.__name__: (topic, write)
        for topics in (always, *topic_lists)
        for topic, functions in topics.items()
        for write in functions
    }
    paragraphs: dict[str, list[str]] = {}
    for step in result.steps:
        topic, write = writers[step["step"]]
        facts = {key: value for key, value in step.items() if key != "step"}
        paragraphs.setdefault(topic, []).append(write(result, **facts))
    return list(
        filter(
            None, [_participants(result), *map(" ".join, paragraphs.values()), _software(result)]
        )
    )


def saved_model(result: ResultData, version: str) -> str:
    """Describe the use of a saved model, which `apply` records for every analysis."""
    origin = f" from alois {version}" * bool(version)
    return f"A previously fitted model{origin} was applied to these participants without refitting."


def _participants(result: ResultData) -> str:
    """Who was analysed, and who was left out of what."""
    summary, dropped = result.summary, result.get(DROPPED)
    sentences = [f"The analysis included {people_text(summary)}."] if "people" in summary else []
    reasons = dropped[dropped["kind"] == "person"].groupby(["source", "reason"]).size()
    for source, counts in reasons.groupby("source"):
        listed = list_text(
            f"{count_text(count, 'person')} ({reason})" for (_, reason), count in counts.items()
        )
        what = "" if source in _WHOLE_STUDY else f"the {source} data of "
        sentences.append(f"We excluded {what}{listed}.")
    return " ".join(sentences)


def _software(result: ResultData) -> str:
    seed = result.settings.get("seed")
    version = f"alois {result.versions.get('alois', '')}".strip()
    return f"The analysis was run with {version}{f' (seed {seed})' * (seed is not None)}."
