"""Opening a saved result, and bringing one of an earlier format up to date."""

from dataclasses import replace
from pathlib import Path

from alois.analyses import ANALYSES
from alois.core.analysis import Analysis
from alois.core.errors import InputError
from alois.core.ledger import DROPPED
from alois.core.result import WITHHELD, ResultData
from alois.core.schema import ResultSchema
from alois.design.cohort_table import COHORT, COHORT_STATISTICS, statistics_from_text
from alois.io.results.destination import Destination
from alois.io.results.folder import FORMAT_VERSION, read_manifest, read_model, read_result
from alois.report.privacy import Masks


def analysis_of(result: ResultData) -> Analysis:
    """The declaration of the analysis that made a result."""
    return _analysis_named(result.analysis)


def schema_of(analysis: str) -> ResultSchema:
    """The analysis's tables, and the two that a run of any analysis can make."""
    schema: ResultSchema = _analysis_named(analysis).schema.load()
    return replace(schema, tables=(*schema.tables, DROPPED, WITHHELD))


def open_result(folder: Path, *, model_only: bool = False) -> ResultData:
    """Read a result folder, or only what `apply` needs of it, in today's format."""
    Destination(folder).recover()
    manifest = read_manifest(folder)
    if model_only:
        result = read_model(folder, manifest, schema_of(manifest["analysis"]))
    else:
        result = read_result(folder, manifest)
    if (version := manifest["format_version"]) < FORMAT_VERSION:
        _migrate(result, version)
    return result


def _analysis_named(name: str) -> Analysis:
    if name not in ANALYSES:
        raise InputError(f"This alois has no analysis '{name}'. Upgrade it.")
    return ANALYSES[name]


def _migrate(result: ResultData, version: int) -> None:
    analysis = analysis_of(result)
    if analysis.migrate:
        analysis.migrate(result, version)
    if version < 3:
        if COHORT in result:
            result[COHORT_STATISTICS] = statistics_from_text(result[COHORT])
        result.public_notes = _impersonal(result.notes, Masks(result, schema_of(result.analysis)))


def _impersonal(notes: list[str], masks: Masks) -> list[str]:
    """Notes had one wording before format 3, so the page does without any that may name someone."""
    names = [f"'{name}'" for name in (*masks.people, *masks.ids, *masks.levels, *masks.batches)]
    # An id of letters and digits is no plain word or count, even inside a file's name.
    names += [
        name for name in masks.ids if len(name) > 3 and not (name.isalpha() or name.isdigit())
    ]
    return [note for note in notes if not any(name in note for name in names)]
