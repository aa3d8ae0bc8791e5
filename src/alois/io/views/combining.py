"""One view as its files have it. Several files or sheets may add features, people or both."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from alois.core.data.genotypes import SnpSource
from alois.core.data.kinds import ViewKind
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.adni.scans import regions_of
from alois.io.ids import unify_ids
from alois.io.limits import require_memory
from alois.io.views.freesurfer import RENAMED

_GENE_HEADINGS = (
    r"(pr_)?(gene|hgnc|hugo|mgi)[_ .]?symbols?",
    r"symbol|(external_)?gene[_ .]?names?|feature_name",
    r"genes?|identifier",
)


@dataclass
class Measurements:
    """One view's values, people and features, before its ids are matched to other inputs."""

    label: str  # names the source in messages
    format: str
    values: np.ndarray  # float32, people by features
    people: list[str]
    features: pd.DataFrame  # as `View.features`
    described: pd.DataFrame | None = None  # what the source says of its people
    spellings: Sequence[list[str]] = ()  # other ids of the people, where the file leaves it open
    kind: ViewKind | None = None  # where the format says
    covariates: pd.DataFrame | None = None  # that stood among the measurements, by person
    source: str = ""  # the name that its input was given under, which --split extends
    snps: SnpSource | None = None

    def respell(self, people: list[str]) -> None:
        """Give the people other ids."""
        new = dict(zip(self.people, people, strict=True))
        self.people = people
        self.described, self.covariates = (
            None if table is None else table.rename(index=new)
            for table in (self.described, self.covariates)
        )


def describe_features(names: list[str], annotations: pd.DataFrame | None = None) -> pd.DataFrame:
    """The frame of `View.features`, with each feature's gene if one of `annotations` gives it."""
    features = pd.DataFrame(index=pd.Index(names, object))
    if regions := regions_of(names):
        features["region"] = pd.Series(regions, dtype=object)
    if annotations is None:
        return features
    for pattern in (*_GENE_HEADINGS, "description"):
        for heading in annotations.columns:
            if not re.fullmatch(pattern, str(heading), re.IGNORECASE):
                continue
            genes = annotations[heading].astype(object).to_numpy()
            known = np.array([isinstance(gene, str) for gene in genes], bool)
            if pattern == "description":  # in GCT files: a symbol, a sentence or the id again
                known &= genes != features.index.to_numpy()
                known &= [bool(re.fullmatch(r"\S+( /// \S+)*", str(gene))) for gene in genes]
            if known.mean() > (0.5 if pattern == "description" else 0):
                genes = pd.Series(np.where(known, genes, np.nan), features.index, object)
                return features.assign(gene=genes)
    return features


def combine(
    name: str, parts: Sequence[Measurements], known: Collection[str], ledger: Ledger
) -> Measurements:
    """Merge tables into one view, refusing conflicting values. `known` are a fit's features."""
    names = _freesurfer_renames([part.features.index for part in parts], known, ledger)
    if len(parts) == 1 and not names:
        return parts[0]
    roles = [f"file {n} of view '{name}'" for n in range(1, len(parts) + 1)]
    rosters = {role: part.people for role, part in zip(roles, parts, strict=True)}
    spelling = unify_ids(rosters, None, ledger)
    people = pd.Index([new for role in roles for new in spelling[role].values()]).unique()
    described = pd.concat([part.features.rename(index=names) for part in parts])
    features = described.groupby(level=0, sort=False).first().rename_axis(None)
    require_memory(8 * len(people) * len(features), f"View '{name}'")
    values = np.full((len(people), len(features)), np.nan, np.float32)
    for role, part in zip(roles, parts, strict=True):
        rows = people.get_indexer([spelling[role][person] for person in part.people])
        renamed = part.features.index.isin(list(names))
        for selected in ~renamed, renamed:  # apart, as a table may hold a feature under both names
            columns = features.index.get_indexer(part.features.rename(index=names).index[selected])
            held, new = values[np.ix_(rows, columns)], part.values[:, selected]
            if (clash := np.abs(held - new) > 1e-5 * np.abs(new)).any():
                row, column = np.argwhere(clash)[0]
                raise InputError(
                    f"View '{name}' has two values of '{features.index[columns[column]]}' for "
                    f"'{part.people[row]}', one of them in {part.label}. Give tables of different "
                    "measures as different views, or leave one out with --ignore-columns."
                )
            values[np.ix_(rows, columns)] = np.where(np.isnan(new), held, new)

    def gathered(field: str) -> pd.DataFrame | None:
        merged = None
        for role, part in zip(roles, parts, strict=True):
            if (table := getattr(part, field)) is not None:
                table = table.rename(index=spelling[role]).astype(object)
                merged = table if merged is None else merged.combine_first(table)
        return merged

    kinds = {part.kind for part in parts}
    return replace(
        parts[0],
        label=" and ".join(dict.fromkeys(part.label for part in parts)),
        format=parts[0].format + f", {len(parts)} tables" * (len(parts) > 1),
        values=values,
        people=list(people),
        spellings=(),
        features=features,
        described=gathered("described"),
        covariates=gathered("covariates"),
        kind=kinds.pop() if len(kinds) == 1 else None,
    )


def _freesurfer_renames(
    features: Sequence[pd.Index], known: Collection[str], ledger: Ledger
) -> dict[str, str]:
    """Where FreeSurfer's versions meet, a renamed structure takes the fit's name, or the newer."""
    names: dict[str, str] = {}
    for old, new in RENAMED.items():
        held = {name for name in (old, new) if any(name in index for index in features)}
        fitted = [name for name in (old, new) if name in known]
        if len(fitted) == 1 or (len(held) == 2 and not fitted):
            wanted = fitted[0] if fitted else new
            names |= dict.fromkeys(held - {wanted}, wanted)
    for other, wanted in names.items():
        ledger.note(f"'{other}' is '{wanted}' in another version of FreeSurfer, and was read so.")
    return names
