"""The scores of an earlier run with `--time`, as a view of a later one."""

import pandas as pd

from alois.core.options import Source
from alois.io.results.at_landmark import table_beside


def with_visits(source: Source, subject: str, time: str) -> Source:
    """A result's scores by subject and time. Any other source is returned as it is."""
    visits, scores = (table_beside(source, name) for name in ("visits", "scores"))
    if visits is None or scores is None or time not in visits:
        return source
    is_frame = isinstance(source, pd.DataFrame)
    if not (source.equals(scores) if is_frame else source.name == "scores.tsv"):  # type: ignore[union-attr]
        return source
    keys = pd.DataFrame(
        {"sample": visits["sample"], subject: visits["subject"], time: visits[time]}
    )
    return keys.merge(scores).drop(columns="sample")
