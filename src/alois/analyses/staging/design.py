"""The design of a study of spectra: its batches, its duplicates, and spectra that are cut short."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.preprocessing.features import Features, Featuriser
from alois.analyses.staging.study import LabelledSpectra
from alois.core.data.spectra import Peaks, Spectra
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.design.confounders import Confounders
from alois.design.gaps import gaps_that_follow
from alois.design.study_design import Design, find_design
from alois.design.subjects import NONE
from alois.prepare.duplicates import DUPLICATES, duplicate_clusters, duplicate_pairs
from alois.prepare.neighbours import nearest_neighbours
from alois.supervised.labels import MAX_BATCHES, MIN_CLASS_SIZE

MASS_RANGE = "the range of masses"
MIN_SHARE_SPANNED = 0.9  # of the reference peaks; a spectrum has no height for the others
_MIN_PEAKS_CUT = 4  # fewer at one end of a list may be markers, which one stage truly lacks
_REFERENCE_RANK = 5  # a neighbour beyond a person's own replicates
_NEAR = 0.6  # of the squared distance to that neighbour; few strangers come so near
_MIN_NEAR_SHARE = 0.2  # of people; fewer replicates would hardly raise the accuracy
_MIN_NEAR_PEOPLE = 12  # six pairs of strangers seldom all agree in stage by chance
_MAX_DIFFERING = 0.25  # near pairs of different stages, as a share of those that chance gives
_MIN_IDENTICAL_PEAKS = 6  # shorter lists can be equal by chance


def spectra_design(samples: pd.DataFrame, options: StagingOptions, ledger: Ledger) -> Design:
    """The design of these rows of the sample table. Reading has already settled who is who."""
    return find_design(samples.reset_index(drop=True), ledger, subject=NONE, batch=options.batch)


def with_design(
    study: LabelledSpectra,
    design: Design,
    featuriser: Featuriser,
    options: StagingOptions,
) -> LabelledSpectra:
    """The study with its batches, and with all that its accuracy is conditional on."""
    batch = design.reported_batch(options.batch)
    if options.batch and len(set(batch)) > MAX_BATCHES:
        raise InputError(
            f"--batch gives {len(set(batch)):,} batches, and the limit is {MAX_BATCHES}. "
            "Name a coarser column, such as the chip type or the day."
        )
    cut = np.array([_cut_short(one, featuriser.grid.position) for one in study.peaks])
    gaps = gaps_that_follow(
        np.eye(len(study.stages))[study.stage], study.by_person(cut * 1.0) > 0.5
    )
    if gaps.giveaways.any():
        raise InputError(
            f"Some spectra lack the {'low' if gaps.giveaways[0] else 'high'} masses, and that "
            f"gives away the label '{options.label}'. Name the masses that all spectra cover "
            "with --mass-range."
        )
    confounders = Confounders.of(design).with_terms({MASS_RANGE: gaps.terms[study.person]})
    batches = design.samples[list(design.batches)]
    return replace(study, batch=batch, batches=batches, confounders=confounders)


def _cut_short(peaks: Peaks, reference: np.ndarray) -> np.ndarray:
    """Whether a spectrum ends well before the reference peaks do, at the low and the high end."""
    low, high = (peaks.trace.start, peaks.trace.end) if peaks.trace else peaks.position[[0, -1]]
    lacking = np.array([(reference < low).sum(), (reference > high).sum()])
    return lacking > max((1 - MIN_SHARE_SPANNED) * len(reference), _MIN_PEAKS_CUT)


def individual_values(features: Features) -> dict[str, pd.DataFrame]:
    """The view in which people are told apart: log heights, of the peaks that were detected."""
    return {
        "spectra": pd.DataFrame(np.log(np.where(features.heights > 0, features.heights, np.nan)))
    }


def find_duplicates(
    spectra: Spectra, table: pd.DataFrame, study: LabelledSpectra, features: Features
) -> pd.DataFrame:
    """The table `duplicates`, of people with a spectrum or a mean spectrum in common.

    `table` has the rows of `spectra.table` that are in the study.
    """
    values = individual_values(features)["spectra"]
    pairs = duplicate_pairs(
        {"spectra": values.set_axis(study.subjects[study.person])}, study.person
    )
    found = [_identical(spectra, table), pairs]
    if len(study.peaks) > len(study.subjects):
        means = values.groupby(study.person).mean().set_axis(study.subjects)
        found.append(duplicate_pairs({"spectra": means}))
    pairs = pd.concat([one for one in found if len(one)] or found[:1], ignore_index=True)
    return pairs[[*DUPLICATES.column_names]].drop_duplicates(["sample", "duplicate"])


def with_possible_replicates(
    study: LabelledSpectra, features: Features, ledger: Ledger
) -> LabelledSpectra:
    """The study in which people of one stage who are unusually alike share a fold.

    Replicates of a spectrum can be too noisy to be proven duplicates one by one, and still leak.
    They show as a whole: many people have a near neighbour, and nearly always of their own stage.
    """
    if len(study.stage) <= 2 * _REFERENCE_RANK:
        return study
    means = individual_values(features)["spectra"].groupby(study.person).mean()
    z = ((means - means.mean()) / means.std()).to_numpy(np.float32)
    neighbours, distances = nearest_neighbours(z, _REFERENCE_RANK)
    reference = np.minimum(distances[:, -1:], distances[neighbours, -1])
    is_near = np.isfinite(reference) & (distances < _NEAR * reference)
    is_alike = study.stage[neighbours] == study.stage[:, None]
    differing_by_chance = 1 - np.square(study.stage_sizes / len(z)).sum()
    are_many = is_near.any(axis=1).sum() >= max(_MIN_NEAR_SHARE * len(z), _MIN_NEAR_PEOPLE)
    if not are_many or np.mean(~is_alike[is_near]) > _MAX_DIFFERING * differing_by_chance:
        return study
    one, rank = np.nonzero(is_near & is_alike)
    graph = coo_array((np.ones(len(one)), (one, neighbours[one, rank])), shape=(len(z), len(z)))
    clusters = connected_components(graph, directed=False)[1]
    sizes = np.bincount(study.stage[np.unique(clusters, return_index=True)[1]])
    if sizes.min() < MIN_CLASS_SIZE:
        return study
    ledger.note(
        f"{(np.bincount(clusters)[clusters] > 1).sum():,} people have spectra so like someone "
        "else's that they may be replicates, and shared that person's fold. If they are, name "
        "the person with --subject."
    )
    return replace(study, cluster=clusters)


def _identical(spectra: Spectra, table: pd.DataFrame) -> pd.DataFrame:
    """Exact copies, which need no other people to stand out against."""
    owners, rows = dict[int, str](), []
    for row, subject in table["subject"].items():
        spectrum = spectra.spectra[row]  # type: ignore[call-overload]
        owner = owners.setdefault(spectrum.fingerprint(), subject)
        if owner != subject and len(set(spectrum.intensity)) >= _MIN_IDENTICAL_PEAKS:
            rows.append((owner, subject, "spectra", 0.0))
    return DUPLICATES.from_rows(rows)


def as_one_person(table: pd.DataFrame, duplicates: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """The table with each set of duplicates under its first id."""
    people = table.groupby("subject")["stage"].first()
    clusters = duplicate_clusters(duplicates, people.index, ledger)
    if clusters is None:
        return table
    first = people.index.to_series().groupby(clusters).transform("first")
    return table.assign(subject=table["subject"].map(first))
