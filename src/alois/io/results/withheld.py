"""What `run.json` and `model.json` leave out, on its way to the table `withheld` and back."""

import json
from dataclasses import replace

from alois.core.result import WITHHELD, ResultData

_RECORDS = ("settings", "summary", "model", "notes", "steps")
_LABEL = "in full: "  # and then a record's name, with the key of its entry if it has keys


def with_originals(result: ResultData, shared: ResultData) -> ResultData:
    """The result with a row of `withheld`, in JSON, for each entry that differs in `shared`."""
    result = replace(result, tables=dict(result.tables))
    for record in _RECORDS:
        whole, masked = getattr(result, record), getattr(shared, record)
        if isinstance(whole, dict):
            changed = {f"{record} {key}": whole[key] for key in whole if whole[key] != masked[key]}
        else:
            changed = {record: whole} if whole != masked else {}
        for label, value in changed.items():
            result.withhold(_LABEL + label, [json.dumps(value)])
    return result


def restore_originals(result: ResultData) -> None:
    """Undo `with_originals`, if the result came with the table."""
    table = result.get(WITHHELD)
    originals = table["label"].map(lambda label: label.startswith(_LABEL)).astype(bool)
    for label, value in table[originals].itertuples(index=False):
        record, _, key = label.removeprefix(_LABEL).partition(" ")
        if key:
            getattr(result, record)[key] = json.loads(value)
        else:
            setattr(result, record, json.loads(value))
    if originals.all():
        result.tables.pop(WITHHELD.name, None)
    else:
        result[WITHHELD] = table[~originals].reset_index(drop=True)
