"""The sentences that open a progression report."""

from typing import Any

import pandas as pd

from alois.analyses.progression.report.selection import (
    at_first_landmark,
    at_main_horizon,
    has_several_landmarks,
    landmarks_text,
    overall,
    riskier_values,
    time_text,
    times_text,
)
from alois.analyses.progression.schema import (
    ADDED_VALUE,
    DIFFERENCES,
    FLOW,
    IMPORTANCE,
    INCIDENCE,
    METRICS,
    PEOPLE,
)
from alois.core.plurals import count_text
from alois.core.schema import TableSchema
from alois.report.privacy import PublicResult
from alois.report.style import shorten
from alois.report.wording import list_text
from alois.supervised.report.blocks import interval_text

RESEARCH_ONLY = "These forecasts are for research. They are not for diagnosis or decisions on care."
_SUSPECT_AUC = 0.99


def findings(result: PublicResult) -> list[str]:
    """The sentences that open the report."""
    sentences = [_cohort_size(result)]
    design = result.summary.get("design", {})
    if design.get("confounded") and not result.applied:
        sentences.append("Nothing was learned, so everyone is given the cohort's incidence.")
        return [*sentences, RESEARCH_ONLY]
    if METRICS in result:
        sentences += _accuracy(result)
    if DIFFERENCES in result:
        sentences += _verdicts(result)
    if INCIDENCE in result:
        sentences += _calibration(result)
    if IMPORTANCE in result:
        sentences += _drivers(result[IMPORTANCE])
    if ADDED_VALUE in result:
        sentences += _added_value(at_main_horizon(result, result[ADDED_VALUE]))
    return [*sentences, *_assumptions(result), *_beyond_follow_up(result), RESEARCH_ONLY]


def _cohort_size(result: PublicResult) -> str:
    summary = result.summary
    if result.applied:
        count = count_text(result[PEOPLE]["subject"].nunique(), "person")
        if summary["latest"]:
            return f"Risks were forecast for {count}, each from their latest visit."
        until = landmarks_text(result)
        return f"Risks were forecast for {count}, from their visits up to {until}."
    people = at_first_landmark(result[FLOW]).set_index("group")["people"]
    competing = ","
    if "competing" in people:
        competing = f", {people['competing']:,} had the competing event,"
    return (
        f"Of {count_text(people['at risk at the landmark'], 'person')} at risk at the "
        f"{'first ' * has_several_landmarks(result)}landmark "
        f"({time_text(result, summary['landmarks'][0])}), {people['converter']:,} had the event "
        f"within the horizon of {time_text(result, summary['main_horizon'])}{competing} and "
        f"{people['censored']:,} left the study before that horizon."
    )


def headline_rows(result: PublicResult, schema: TableSchema) -> pd.DataFrame:
    """The AUC's rows at the main horizon or, if that is not estimable, at the longest that is."""
    table = overall(result, schema)
    known = table[table["metric"] == "auc"].dropna(subset="value")
    main = at_main_horizon(result, known)
    return main if len(main) else known[known["horizon"] == known["horizon"].max()]


def _accuracy(result: PublicResult) -> list[str]:
    sentences, confounders = [], result.summary.get("design", {}).get("confounders")
    given = f", allowing for {list_text(confounders)}" if confounders else ""
    for _, row in headline_rows(result, METRICS).query("model == 'default'").iterrows():
        kind = "an" if result.applied else "a cross-validated"
        count = row.get("landmarks", 1)
        mean = f", averaged over {count} landmarks" if count > 1 else ""
        caveat = "" if row["low"] > 0.5 else " That is not shown to be better than chance."
        sentences.append(
            f"At {times_text(result, 'horizon', [row['horizon']])}, the default model has {kind} "
            f"AUC of {interval_text(row)}{mean}{given}.{caveat}"
        )
        if row["value"] >= _SUSPECT_AUC:
            sentences.append(
                "So high an AUC is rare. Check that no input was made from the outcome."
            )
    aucs = result[METRICS].query("metric == 'auc' and model == 'default'")
    if len(unknown := aucs[aucs["value"].isna()]):
        where = [
            times_text(result, "horizon", rows["horizon"])
            + f" from {time_text(result, landmark)}" * has_several_landmarks(result)
            for landmark, rows in unknown.groupby("landmark")
        ]
        sentences.append(
            f"Accuracy is not estimable at {'; '.join(where)}: fewer than 5 people had the event "
            "by then, or fewer than 5 were followed that far without it."
        )
    return sentences


def _verdicts(result: PublicResult) -> list[str]:
    """A model beats another only where the paired interval of the AUC lies clear of 0."""
    main = headline_rows(result, DIFFERENCES).set_index(["model", "reference"])
    if main.empty:
        return []
    sentences = []
    for model, name in (("gru", "The GRU"), ("default", "The default model")):
        row = main.loc[model, "last_visit"]
        verb = "does not beat"
        if row["low"] > 0 or row["high"] < 0:
            verb = "beats" if row["low"] > 0 else "is worse than"
        doubt = ", which chance could explain" if row["low"] <= 0 < row["value"] else ""
        sentences.append(
            f"{name} {verb} logistic regression on the last visit: the difference in AUC is "
            f"{interval_text(row, signed=True, digits=3)}{doubt}."
        )
    gap = main.loc["history_logistic", "gru"]
    if gap["high"] < 0:
        sentences.append(
            "The GRU beats logistic regression on summaries of the same histories, by "
            f"{-gap['value']:.3f} ({-gap['high']:.3f} to {-gap['low']:.3f})."
        )
    elif main.loc["gru", "last_visit"]["low"] > 0:
        sentences.append(
            "The GRU does not beat logistic regression on summaries of the same histories, so the "
            "gain may come from the history and the added landmarks, not from the network."
        )
    return sentences


def _calibration(result: PublicResult) -> list[str]:
    rows = at_first_landmark(at_main_horizon(result, result[INCIDENCE]))
    return [
        f"Within {time_text(result, row.horizon)} of the landmark at "
        f"{time_text(result, row.landmark)}, the mean predicted risk is {row.predicted:.1%}, and "
        f"the observed incidence is {row.observed:.1%} ({row.low:.1%} to {row.high:.1%})."
        for row in rows.itertuples()
    ]


def leading_modality(importance: pd.DataFrame) -> Any:
    """The row of a modality that matters more than any clear single input, or None.

    Correlated inputs stand in for each other, so a modality can matter though none of them does.
    """
    clear = importance.query("metric == 'auc' and low > 0").sort_values("kind", kind="stable")
    return next(clear.nlargest(1, "value").query("kind == 'modality'").itertuples(), None)


def _drivers(importance: pd.DataFrame) -> list[str]:
    inputs, sentences = importance.query("kind == 'input' and metric == 'auc'"), []
    if (whole := leading_modality(importance)) is not None:
        sentences.append(
            f"The forecast depends most on {whole.name}: without a person's own values of it, the "
            f"AUC falls by {whole.value:.3f}.{_riskier(inputs[inputs['modality'] == whole.name])}"
        )
    if len(leading := inputs.query("low > 0").head(3)):
        named = list_text(f"{shorten(row.name)} ({row.value:.3f})" for row in leading.itertuples())
        sentences.append(
            f"Of single inputs, the forecast loses most AUC without a person's own {named}."
            + _riskier(leading)
        )
    elif len(inputs):
        sentences.append("No single input is shown to drive the forecast.")
    return sentences


def _riskier(inputs: pd.DataFrame) -> str:
    sides = [riskier_values(row) for row in inputs.itertuples() if getattr(row, "riskier", "")]
    return f" A higher risk goes with {list_text(sides[:3])}." * bool(sides)


def _added_value(added: pd.DataFrame) -> list[str]:
    aucs = added.query("metric == 'auc'").sort_values("value", ascending=False)
    sentences = [
        f"The modality {row['modality']} adds to the others: "
        f"{interval_text(row, signed=True, digits=3)} in AUC."
        for _, row in aucs.query("low > 0").iterrows()
    ]
    if len(rest := aucs.query("low <= 0")["modality"]):
        sentences.append(
            f"A model that is refitted without {list_text(rest, conjunction='or')} is not clearly "
            "worse."
        )
    return sentences


def _assumptions(result: PublicResult) -> list[str]:
    summary = result.summary
    if summary["competing"]:
        sentences = [
            "The risk is the cumulative incidence: the chance of the event before the competing "
            f"one ({summary['competing']})."
        ]
    else:
        sentences = [
            "No competing event was modelled, so the risk assumes that no one dies first, and that "
            "those who leave are like those who stay. Where many die of other causes, it "
            "overstates the share who get the event: give --competing."
        ]
    if censored := summary["censored"]:
        values = [f"{shorten(word)} ({count_text(n, 'person')})" for word, n in censored.items()]
        sentences.append(
            f"The event column's values {list_text(values, 6)} all count as censoring. If one "
            "of them rules the event out, name it with --competing."
        )
    return sentences


def _beyond_follow_up(result: PublicResult) -> list[str]:
    summary, where = result.summary, []
    for landmark, followed in zip(summary["landmarks"], summary["followed"], strict=True):
        if beyond := [h for h, ok in zip(summary["horizons"], followed, strict=True) if not ok]:
            start = f" from {time_text(result, landmark)}" * has_several_landmarks(result)
            where.append(times_text(result, "horizon", beyond) + start)
    return [f"No risk is given at {'; '.join(where)}, beyond the follow-up."] if where else []
