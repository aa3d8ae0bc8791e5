"""A result as `run.json` and `model/` may hold it. They name no more than the page does."""

from collections.abc import Sequence
from dataclasses import replace

from alois.core.options import Options
from alois.core.result import ResultData
from alois.core.schema import ResultSchema
from alois.report.privacy import Masks


def shareable(
    result: ResultData, schema: ResultSchema, options: Sequence[type[Options]]
) -> ResultData:
    """A copy of the result without what could point to a person, and with only the model's tables.

    Its arrays are the result's own: whatever learns one must keep people's values out of it.
    """
    masks = Masks(result, schema)
    settings = masks.settings(result.settings, options)
    return replace(
        result,
        tables={
            name: masks.table(table, declared)
            for name, table in result.tables.items()
            if (declared := schema.find(name)) and declared.saved_with_model and not result.applied
        },
        summary=masks.facts(result.summary),
        model=masks.model(result.model, settings),
        settings=settings,
        notes=result.public_notes,
        steps=masks.steps(result.steps, result.settings, settings),
    )
