"""The sentences of a progression report."""

import pandas as pd

from alois.data.result import ResultData
from alois.plurals import count_text
from alois.report.prediction import interval_text
from alois.report.wording import list_text

RESEARCH_ONLY = "These forecasts are for research. They are not for diagnosis or decisions on care."
MODELS = {
    "default": "The saved model: a blend of the next three, weighted inside the training folds",
    "last_visit": "Logistic regression on each input's latest value: the yardstick",
    "history_logistic": "Logistic regression on last values, means and slopes, at all landmarks",
    "gru": "One GRU a modality, trained end to end at all landmarks",
    "gru_two_step": "The published model: separate GRUs, joined by L1 logistic regression",
    "boosting": "Boosted trees on last values, means and slopes",
    "first_visit": "The GRU, shown only each input's first value",
    "visit_count": "The number of visits by the landmark, and nothing else",
}
REFERENCES = [
    "Lee G, Nho K, Kang B, Sohn K-A, Kim D (2019). Predicting Alzheimer's disease progression "
    "using multi-modal deep learning approach. Scientific Reports 9, 1952.",
    "Cho K et al. (2014). Learning phrase representations using RNN encoder-decoder for "
    "statistical machine translation. arXiv:1406.1078.",
    "van Houwelingen HC (2007). Dynamic prediction by landmarking in event history analysis. "
    "Scandinavian Journal of Statistics 34, 70-85.",
    "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and comparison of prognostic "
    "classification schemes for survival data. Statistics in Medicine 18, 2529-2545.",
]
_SUSPECT_AUC = 0.99


def time_text(result: ResultData, time: float) -> str:
    return f"{time:g} {result.summary['unit']}".strip()


def findings(result: ResultData) -> list[str]:
    summary, people = result.summary, result.tables["flow"].set_index("group")["people"]
    cohort = count_text(people["at risk at the landmark"], "person")
    landmark, main = (time_text(result, summary[key]) for key in ("landmark", "main_horizon"))
    if result.applied:
        found = [f"Risks were forecast for {cohort}, from their visits up to {landmark}."]
    else:
        found = [
            f"Of {cohort} at risk at the landmark ({landmark}), {people['converter']:,} had the "
            f"event within the horizon of {main}, and {people['censored']:,} were lost before it."
        ]
    if "metrics" in result.tables:
        found += _accuracy(result)
    if "differences" in result.tables:
        found += _verdicts(result)
    if beyond := [
        h for h, ok in zip(summary["horizons"], summary["followed"], strict=True) if not ok
    ]:
        found.append(f"No risk is given at {_horizons(result, beyond)}, beyond the follow-up.")
    return [*found, RESEARCH_ONLY]


def methods(result: ResultData) -> list[str]:
    summary, settings = result.summary, result.settings
    inputs = [f"{name} ({list_text(names, 8)})" for name, names in summary["modalities"].items()]
    states = ""
    if summary["target"]:
        states = (
            f" The event was the first diagnosis of {' or '.join(summary['target'])}, and those at "
            f"risk had a latest diagnosis of {' or '.join(summary['at_risk'])}."
        )
    design = (
        f"The forecast was made at a landmark of {time_text(result, summary['landmark'])}, for "
        "people who had been seen by then and were still free of the event, from their visits up "
        f"to that time.{states} The inputs were {list_text(inputs)}."
    )
    models = (
        "One gated recurrent unit (GRU; Cho et al. 2014) read each modality (Lee et al. 2019), "
        "with its time gaps and missing values, and the network gave a discrete-time hazard. Five "
        f"networks were averaged. They learned from {count_text(summary['landmarks'], 'landmark')} "
        "of the training people (van Houwelingen 2007). The default model blends them with two "
        "logistic regressions, by the likelihood of held-out predictions of training people."
    )
    scores = (
        "Measures were weighted by the inverse Kaplan-Meier chance of staying in follow-up (Graf "
        "et al. 1999). Their 95% intervals come from 2,000 bootstrap samples of people, the same "
        "for all models. A risk at or over the training people's event rate counted as positive."
    )
    if result.applied:
        return [design, models, *[scores] * ("metrics" in result.tables)]
    folds = (
        f"Accuracy was estimated by {settings['repeats']} x {settings['folds']}-fold "
        "cross-validation by person, stratified by outcome. Scaling, coding, pre-training, "
        "blending and thresholds were learned from the training people alone. "
    )
    return [design, models, folds + scores]


def _horizons(result: ResultData, horizons: "list[float] | pd.Series") -> str:
    times = list_text(f"{horizon:g}" for horizon in horizons)
    return f"horizon{'s' * (len(horizons) > 1)} {times} {result.summary['unit']}".strip()


def _accuracy(result: ResultData) -> list[str]:
    every = result.tables["metrics"].query("metric == 'auc' and model == 'default'")
    known, found = every.dropna(subset="value"), []
    if len(known):
        row = known.iloc[-1]
        kind = "an" if result.applied else "a cross-validated"
        chance = "" if row["low"] > 0.5 else " That is not shown to be better than chance."
        found.append(
            f"At {_horizons(result, [row['horizon']])}, the default model has {kind} AUC of "
            f"{interval_text(row)}.{chance}"
        )
        if row["value"] >= _SUSPECT_AUC:
            found.append("So high an AUC is rare. Check that no input was made from the outcome.")
    if len(unknown := every["horizon"][every["value"].isna()]):
        found.append(
            f"Accuracy is not estimable at {_horizons(result, unknown)}: fewer than 5 people had "
            "the event by then, or fewer than 5 were followed that far without it."
        )
    return found


def _verdicts(result: ResultData) -> list[str]:
    """A model beats another only where the paired interval of the AUC lies clear of 0."""
    paired = result.tables["differences"].query("metric == 'auc'").dropna(subset="value")
    if paired.empty:
        return []
    main = paired[paired["horizon"] == paired["horizon"].max()].set_index(["model", "reference"])
    found = []
    for model, name in (("gru", "The GRU"), ("default", "The default model")):
        row = main.loc[model, "last_visit"]
        verb = "does not beat"
        if row["low"] > 0 or row["high"] < 0:
            verb = "beats" if row["low"] > 0 else "is worse than"
        doubt = ", which chance could explain" if row["low"] <= 0 < row["value"] else ""
        found.append(
            f"{name} {verb} logistic regression on the last visit: the difference in AUC is "
            f"{interval_text(row, signed=True, digits=3)}{doubt}."
        )
    if main.loc["gru", "last_visit"]["low"] > 0 <= main.loc["history_logistic", "gru"]["high"]:
        found.append(
            "The GRU does not beat logistic regression on summaries of the same histories, so the "
            "gain may come from the history and the added landmarks, not from the network."
        )
    return found
