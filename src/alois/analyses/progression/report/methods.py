"""The methods text of `progression`. Each function is named for the step that it describes."""

from alois.analyses.progression.report.selection import (
    at_first_landmark,
    has_several_landmarks,
    landmarks_text,
    time_text,
)
from alois.analyses.progression.schema import DECISION, FLOW, METRICS, SUBGROUPS
from alois.core.plurals import count_text
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text


def landmarks(result: PublicResult) -> str:
    """Describe forecasts from fixed landmarks."""
    return (
        f"Forecasts were made from {landmarks_text(result)}, for participants who had been seen by "
        "then and were still free of the event, using their visits up to that "
        f"time.{_event(result)} Risks were predicted at "
        f"{'horizons' if len(result.summary['horizons']) > 1 else 'a horizon'} of "
        f"{list_text(time_text(result, one) for one in result.summary['horizons'])}.{_flow(result)}"
    )


def _flow(result: PublicResult) -> str:
    if result.applied:
        return ""
    people = at_first_landmark(result[FLOW]).set_index("group")["people"]
    competing = f", {people.get('competing', 0):,} had the competing event" * (
        "competing" in people
    )
    return (
        f" At the {'first ' * has_several_landmarks(result)}landmark, "
        f"{people['at risk at the landmark']:,} of {people['in the table']:,} participants were "
        "at risk, of whom "
        f"{people['converter']:,} had the event{competing} and {people['censored']:,} were "
        f"censored within {time_text(result, result.summary['main_horizon'])}."
    ) + " Those excluded were at risk at no landmark." * has_several_landmarks(result)


def latest_visits(result: PublicResult) -> str:
    """Describe forecasts from each visit."""
    return (
        "Forecasts were made at each visit at which a person was still at risk, from their visits "
        f"up to that one.{_event(result)}"
    )


def inputs(result: PublicResult, modalities: dict[str, list[str]]) -> str:
    """List the inputs of each modality."""
    named = list_text(f"{name} ({list_text(names, 8)})" for name, names in modalities.items())
    return f"The inputs{' available in this cohort' * result.applied} were {named}."


def forecaster(result: PublicResult) -> str:
    """Describe the default model and its training."""
    summary, onset = result.summary, ""
    if summary["onset_between_visits"]:
        onset = (
            " Onset was treated as interval-censored between the last visit without the event and "
            "the first with it, and the model was trained by expectation-maximisation."
        )
    elif summary["target"]:
        onset = " Onset was dated to the first visit with the event."
    return (
        "Each modality, with its time gaps and missing values, was encoded by a gated recurrent "
        "unit (GRU; Cho et al. 2014; Lee et al. 2019), and their joined states predicted a "
        "discrete-time hazard. Five such networks were averaged. They were trained on "
        f"{count_text(summary['training_landmarks'], 'landmark')} of the training set (van "
        "Houwelingen 2007). The default model combined them with logistic regressions on the last "
        "visit and on summaries of the history, with weights that maximised the likelihood of "
        f"held-out training data.{onset}{_competing(result)}"
    )


def saved_forecaster(result: PublicResult) -> str:
    """Describe the model that was applied."""
    return (
        "The model combined one gated recurrent unit (Cho et al. 2014) per modality (Lee et "
        f"al. 2019) with two logistic regressions.{_competing(result)}"
    )


def ablations(result: PublicResult, by_modality: bool) -> str:
    """List the comparison models."""
    return (
        "For comparison, we used the same folds to train the published two-step model, boosted "
        f"trees, a GRU on first values only, {'a GRU on each modality alone, ' * by_modality}and a "
        "model of the number of visits."
    )


def pretraining(result: PublicResult, people: int) -> str:
    """Describe the two-step model's pre-training."""
    return (
        "The two-step model was pre-trained on the controls and cases outside the test fold, of "
        f"whom the cohort had {people:,}."
    )


def cross_validation(result: PublicResult) -> str:
    """Describe the folds."""
    return (
        f"Risks were predicted in {result.settings['repeats']} x {result.settings['folds']}-fold "
        "cross-validation by person, stratified by outcome"
        f"{', with the same folds at every landmark' * has_several_landmarks(result)}. Scaling, "
        "coding, ensemble weights and thresholds were estimated from the training set alone."
    )


def measures(result: PublicResult) -> str:
    """Describe the measures of accuracy and their intervals."""
    summary, groups = result.summary, result.get(SUBGROUPS)["column"].unique()
    sentences = [
        "Accuracy was measured with inverse probability of censoring weights from the Kaplan-Meier "
        "estimator (Graf et al. 1999). The 95% confidence intervals came from 2,000 bootstrap "
        "samples of participants, shared by all models. A predicted risk at or above the incidence "
        "in the training set counted as positive.",
        "For evaluation, each onset was distributed over its interval at the cohort's event rate."
        * summary["scored_between_visits"],
        "People with the competing event counted as controls, in the concordance too (Wolbers et "
        "al. 2014), and observed risks were cumulative incidences (Aalen and Johansen 1978)."
        * bool(summary["competing"]),
        "The calibration intercept and slope came from weighted logistic regressions of the "
        "outcome on the log odds of the risk, the intercept with the slope held at 1."
        * ("calibration_slope" in set(result[METRICS].dropna(subset="value")["metric"])),
        "Net benefit was assessed by decision curves (Vickers and Elkin 2006)."
        * bool(len(result.get(DECISION))),
        f"Accuracy was also stratified by {list_text(groups)}." * bool(len(groups)),
    ]
    return " ".join(filter(None, sentences))


def conditional_discrimination(result: PublicResult, confounders: list[str]) -> str:
    """Describe how discrimination was made conditional on the confounders."""
    names = list_text(confounders, len(confounders))
    sentences = [
        f"For the AUC and the measures at a threshold, cases and controls were balanced on {names} "
        "by overlap weights (Li and Li 2019), from a ridge logistic model of the propensity.",
        "Where enough batches had both, the weights were raked to balance each. The concordance "
        "compared people "
        "within a batch." * bool(result.summary["design"]["batches"]),
        "In training, the hazard that these terms implied was an offset." * (not result.applied),
    ]
    return " ".join(filter(None, sentences))


def importance(result: PublicResult) -> str:
    """Define an input's importance."""
    return (
        "An input's importance was the loss of held-out AUC, in the first repeat, when its values "
        "were replaced by their mean trajectory in the training set."
    )


def reasons(result: PublicResult) -> str:
    """Define the table `reasons`."""
    return (
        "Individual forecasts were explained by the three inputs whose replacement changed the "
        "risk most."
    )


def added_value(result: PublicResult) -> str:
    """Define a modality's added value."""
    return (
        "A modality's added value was the loss of accuracy when the three component models were "
        "refitted without it, on the folds of the first repeat."
    )


def _event(result: PublicResult) -> str:
    target, at_risk = (" or ".join(result.summary[key]) for key in ("target", "at_risk"))
    text = f" The event was {target}, and those at risk had a latest diagnosis of {at_risk}."
    column = result.settings.get("event")
    return text if target else f" The event was recorded in {column}." * bool(column)


def _competing(result: PublicResult) -> str:
    name = result.summary["competing"]
    return (
        f" The event and the competing event ({name}) had cause-specific hazards, and the risk "
        "was the cumulative incidence that the two imply."
    ) * bool(name)


TOPICS: Topics = {
    "data": [landmarks, latest_visits, inputs],
    "model": [forecaster, saved_forecaster, ablations, pretraining],
    "validation": [cross_validation, measures, conditional_discrimination],
    "drivers": [importance, reasons, added_value],
}
