"""One view as its file had it, before it is joined to the others."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alois.core.data.genotypes import SnpSource
from alois.core.data.kinds import ViewKind
from alois.io.adni.scans import regions_of

_GENE_HEADINGS = (
    r"(pr_)?(gene|hgnc|hugo|mgi)[_ .]?symbols?",
    r"symbol|(external_)?gene[_ .]?names?|feature_name",
    r"gene|identifier",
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
    other_spelling: list[str] | None = None  # of the people, where the file leaves it open
    kind: ViewKind | None = None  # where the format says
    covariates: pd.DataFrame | None = None  # that stood among the measurements, by person
    source: str = ""  # the name that its input was given under, which --split extends
    snps: SnpSource | None = None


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
