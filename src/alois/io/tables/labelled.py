"""Binary tables: those of SPSS, Stata and SAS with their value labels, and Parquet."""

from pathlib import Path

import pandas as pd

from alois.core.errors import InputError
from alois.io.limits import require_memory


def read_binary(path: Path, format: str) -> pd.DataFrame:
    """Read a table. `format` is "Parquet", or the name of a reader in pyreadstat."""
    import pyarrow.parquet
    import pyreadstat

    try:
        if format == "Parquet":
            size = pyarrow.parquet.read_metadata(path)
            require_memory(24 * size.num_rows * size.num_columns, f"Reading '{path}'")
            return pd.read_parquet(path)
        require_memory(10 * path.stat().st_size, f"Reading '{path}'")
        frame, described = getattr(pyreadstat, format)(path)
    except (OSError, ValueError, pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"'{path}' is cut off or damaged ({error}). Save it again.") from error
    for name, labels in described.variable_value_labels.items():
        # Labels for only some values, such as the ends of a scale, leave it a number.
        if frame[name].dropna().isin(list(labels)).all():
            frame[name] = frame[name].map(labels)
    return pd.DataFrame(frame)
