"""The methods of a progression report. A step is named only if the result shows that it ran."""

from alois.data.result import ResultData
from alois.plurals import count_text
from alois.report.progression.findings import landmarks_text
from alois.report.progression.selection import has_several_landmarks
from alois.report.wording import list_text

_REFERENCES = {
    "Lee et al. 2019": "Lee G, Nho K, Kang B, Sohn K-A, Kim D (2019). Predicting Alzheimer's "
    "disease progression using multi-modal deep learning approach. Scientific Reports 9, 1952.",
    "Cho et al. 2014": "Cho K et al. (2014). Learning phrase representations using RNN "
    "encoder-decoder for statistical machine translation. arXiv:1406.1078.",
    "van Houwelingen 2007": "van Houwelingen HC (2007). Dynamic prediction by landmarking in event "
    "history analysis. Scandinavian Journal of Statistics 34, 70-85.",
    "Graf et al. 1999": "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and "
    "comparison of prognostic classification schemes for survival data. Statistics in Medicine 18, "
    "2529-2545.",
    "Aalen and Johansen 1978": "Aalen OO, Johansen S (1978). An empirical transition matrix for "
    "non-homogeneous Markov chains based on censored observations. Scandinavian Journal of "
    "Statistics 5, 141-150.",
    "Wolbers et al. 2014": "Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA (2014). "
    "Concordance for prognostic models with competing risks. Biostatistics 15, 526-539.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel "
    "method for evaluating prediction models. Medical Decision Making 26, 565-574.",
}


def methods(result: ResultData) -> list[str]:
    paragraphs = (_design, _model, _validation, _drivers)
    return [" ".join(sentences) for write in paragraphs if (sentences := write(result))]


def references(paragraphs: list[str]) -> list[str]:
    return [entry for cited, entry in _REFERENCES.items() if cited in " ".join(paragraphs)]


def _design(result: ResultData) -> list[str]:
    summary = result.summary
    inputs = [f"{name} ({list_text(names, 8)})" for name, names in summary["modalities"].items()]
    found = [
        f"Forecasts were made from {landmarks_text(result)}, for "
        "people who had been seen by then and were still free of the event, with their visits up "
        "to that time."
    ]
    if summary["latest"]:
        found = [
            "Forecasts were made at each visit at which a person was still at risk, from their "
            "visits up to that one."
        ]
    if summary["target"]:
        found.append(
            f"The event was {' or '.join(summary['target'])}, and those at risk had a latest "
            f"diagnosis of {' or '.join(summary['at_risk'])}."
        )
    if summary["onset_between_visits"]:
        found.append(
            "In training, onset was taken to lie between the last time seen well and the first "
            "seen with the event, and was shared among those times by expectation-maximisation."
        )
    elif summary["target"]:
        found.append("Onset was dated to the visit that found it.")
    return [*found, f"The model's inputs were {list_text(inputs)}."]


def _model(result: ResultData) -> list[str]:
    summary = result.summary
    found = [
        "One gated recurrent unit (GRU; Cho et al. 2014) read each modality (Lee et al. 2019), "
        "with its time gaps and missing values, and the network gave a discrete-time hazard. Five "
        "networks were averaged. They learned from "
        f"{count_text(summary['training_landmarks'], 'landmark')} of the training people (van "
        "Houwelingen 2007). The default model blends them with two logistic regressions, by the "
        "likelihood of held-out predictions of training people."
    ]
    if summary["competing"]:
        found.append(
            f"The event and the competing event ({summary['competing']}) each had a hazard of "
            "their own, and the risk is the cumulative incidence that the two imply."
        )
    return found


def _validation(result: ResultData) -> list[str]:
    tables, summary, settings = result.tables, result.summary, result.settings
    if "metrics" not in tables:
        return []
    measured, found = tables["metrics"].dropna(subset="value"), []
    if not result.applied:
        two_step = summary["pretrained_on"] and "gru_two_step" in set(tables["metrics"]["model"])
        found.append(
            f"Risks were predicted in {settings['repeats']} x {settings['folds']}-fold "
            "cross-validation by person, stratified by outcome"
            f"{', with the same folds at every landmark' * has_several_landmarks(result)}. "
            f"Scaling, coding, {'pre-training, ' * bool(two_step)}blending and thresholds were "
            "learned from the training people alone."
        )
    if measured.empty:
        return found
    found.append(
        "Measures were weighted by the inverse Kaplan-Meier chance of staying in follow-up (Graf "
        "et al. 1999). Their 95% intervals come from 2,000 bootstrap samples of people, the same "
        "for all models. A risk at or over the training people's incidence counted as positive."
    )
    if summary["scored_between_visits"]:
        found.append("For scoring, an onset was spread over its interval at the cohort's own rate.")
    if summary["competing"]:
        found.append(
            "People with the competing event counted as controls, in the concordance too (Wolbers "
            "et al. 2014), and observed risks are cumulative incidences (Aalen and Johansen 1978)."
        )
    if "calibration_slope" in set(measured["metric"]):
        found.append(
            "The calibration intercept and slope are weighted logistic regressions of the outcome "
            "on the log odds of the risk, the intercept with the slope held at 1."
        )
    if len(tables.get("decision", ())):
        found.append("Decision curves show net benefit (Vickers and Elkin 2006).")
    if len(tables.get("subgroups", ())):
        found.append(
            f"Accuracy was broken down by {list_text(tables['subgroups']['column'].unique())}."
        )
    return found


def _drivers(result: ResultData) -> list[str]:
    tables, found = result.tables, []
    if len(tables.get("importance", ())):
        found.append(
            "An input's importance is the AUC lost among the held-out people of the first repeat "
            "when its values are replaced by the training people's typical course."
        )
    if len(tables.get("reasons", ())):
        found.append(
            "A person's reasons are the inputs whose replacement by the typical course moves "
            "their risk most."
        )
    if len(tables.get("added_value", ())):
        found.append(
            "A modality's added value is the paired loss when the three blended models are fitted "
            "anew without it, in the same blend and on the folds of the first repeat."
        )
    return found
