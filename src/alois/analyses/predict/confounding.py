"""What the data add to the design: relatives, ancestry, and gaps that follow the label."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.predict.options import PredictOptions
from alois.analyses.predict.study import Study
from alois.core.data.views import without_levels
from alois.core.errors import InputError, a_few
from alois.design.confounders import Confounders
from alois.design.gaps import gaps_that_follow
from alois.genetics.people import Genetics, ancestry_scores
from alois.supervised.labels import Labels

ANCESTRY, COVERAGE = "ancestry", "the pattern of missing views"


def with_confounders(
    study: Study,
    tables: Mapping[str, pd.DataFrame],
    genetics: Genetics | None,
    options: PredictOptions,
) -> Study:
    """The study with all that its accuracy is conditional on, and with relatives as one unit."""
    views, terms = [table.to_numpy() for table in tables.values()], {}
    design = study.design.with_blanks_grouped(views)
    if genetics:
        terms[ANCESTRY] = ancestry_scores(genetics.ancestry, genetics.view, study.cohort).to_numpy()
        design = design.joined_by(genetics.family_numbers(study.cohort.people))
    terms[COVERAGE] = np.column_stack([table.notna().any(axis=1) for table in tables.values()])
    telling = _views_with_telling_gaps(study.labels, tables, options.keep_features, options.label)
    confounders = Confounders.of(design, views, options.predictors).with_terms(terms)
    cohort, batch = (
        replace(study.cohort, samples=design.samples),
        design.reported_batch(options.batch),
    )
    return replace(
        study,
        cohort=cohort,
        batch=batch,
        design=design,
        confounders=confounders,
        telling_gaps=telling,
    )


def _views_with_telling_gaps(
    labels: Labels, tables: Mapping[str, pd.DataFrame], spared: Collection[str], label: str
) -> list[str]:
    """The views whose gaps go with the label beyond chance. One that gives it away is refused."""
    views = []
    for name, table in tables.items():
        missing = table.isna().to_numpy()
        present = ~missing.all(axis=1)
        missing = missing[present] & ~table.columns.isin(spared)
        gaps = gaps_that_follow(labels.matrix[present], missing)
        if gaps.giveaways.any():
            features = a_few(without_levels(table.columns[gaps.giveaways]), 3)
            raise InputError(
                f"In view '{name}', whether {features} is missing gives away the label '{label}'. "
                "Leave it out with --ignore-columns, or name it in --keep-features if its absence "
                "is a real measurement."
            )
        views += [name] * bool(gaps.terms.size)
    return views
