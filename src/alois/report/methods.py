"""The methods text: what a writer says of each step that the run recorded, and nothing else.

A writer bears its step's name, and takes the result and the step's facts. Each module here lists
its writers in `TOPICS`, and a topic is a paragraph.
"""

from typing import Any, Protocol, TypeAlias

from alois.core.result import ResultData


class Writer(Protocol):
    __name__: str

    def __call__(self, *args: Any, **facts: Any) -> str: ...


Topics: TypeAlias = dict[str, list[Writer]]


def describe(result: ResultData, *known: Topics) -> list[str]:
    """Paragraphs, in the order in which the steps ran."""
    if not result.steps:
        return ["The release that made this result did not record its steps.", _software(result)]
    writers = {
        write.__name__: (topic, write)
        for topics in known
        for topic, own in topics.items()
        for write in own
    }
    paragraphs: dict[str, list[str]] = {}
    for step in result.steps:
        topic, write = writers[step["step"]]
        facts = {key: value for key, value in step.items() if key != "step"}
        paragraphs.setdefault(topic, []).append(write(result, **facts))
    return [*map(" ".join, paragraphs.values()), _software(result)]


def _software(result: ResultData) -> str:
    seed = result.settings.get("seed")
    version = f"alois {result.versions.get('alois', '')}".strip()
    return f"The analysis was run with {version}{f' (seed {seed})' * (seed is not None)}."
