"""The methods text of `progression`. Each function is named for the step that it describes."""

from alois.analyses.progression.report.selection import (
    has_several_landmarks,
    landmarks_text,
    time_text,
)
from alois.analyses.progression.schema import DECISION, METRICS, SUBGROUPS
from alois.core.plurals import count_text
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text


def landmarks(result: PublicResult) -> str:
    """Describe forecasts from fixed landmarks."""
    return (
        f"Forecasts were made from {landmarks_text(result)}, for people who had been seen by then "
        f"and were still free of the event, with their visits up to that time.{_event(result)} "
        "Risks were given at horizons of "
        f"{list_text(time_text(result, one) for one in result.summary['horizons'])}."
    )


def latest_visits(result: PublicResult) -> str:
    """Describe forecasts from each visit."""
    return (
        "Forecasts were made at each visit at which a person was still at risk, from their visits "
        f"up to that one.{_event(result)}"
    )


def inputs(result: PublicResult, modalities: dict[str, list[str]]) -> str:
    """List the inputs of each modality."""
    named = list_text(f"{name} ({list_text(names, 8)})" for name, names in modalities.items())
    return f"The inputs{' that these people had' * result.applied} were {named}."


def forecaster(result: PublicResult) -> str:
    """Describe the default model and its training."""
    summary, onset = result.summary, ""
    if summary["onset_between_visits"]:
        onset = (
            " In training, onset was taken to lie between the last time seen well and the first "
            "seen with the event, and was shared among those times by expectation-maximisation."
        )
    elif summary["target"]:
        onset = " Onset was dated to the visit that found it."
    return (
        "One gated recurrent unit (GRU; Cho et al. 2014) read each modality (Lee et al. 2019), "
        "with its time gaps and missing values, and the network gave a discrete-time hazard. Five "
        "networks were averaged. They learned from "
        f"{count_text(summary['training_landmarks'], 'landmark')} of the training people (van "
        "Houwelingen 2007). The default model blends them with two logistic regressions, by the "
        f"likelihood of held-out predictions of training people.{onset}{_competing(result)}"
    )


def saved_forecaster(result: PublicResult) -> str:
    """Describe the model that was applied."""
    return (
        "The saved model blends gated recurrent units (Cho et al. 2014), one a modality (Lee et "
        f"al. 2019), with two logistic regressions.{_competing(result)}"
    )


def ablations(result: PublicResult, by_modality: bool) -> str:
    """List the comparison models."""
    return (
        "For comparison, the same folds also trained the published two-step model, boosted trees, "
        f"a GRU on first values only, {'a GRU on each modality alone, ' * by_modality}and a model "
        "of the number of visits."
    )


def pretraining(result: PublicResult, people: int) -> str:
    """Describe the two-step model's pre-training."""
    return (
        "The two-step model had pre-training on the controls and cases outside the test fold, of "
        f"whom the cohort has {people:,}."
    )


def cross_validation(result: PublicResult) -> str:
    """Describe the folds."""
    return (
        f"Risks were predicted in {result.settings['repeats']} x {result.settings['folds']}-fold "
        "cross-validation by person, stratified by outcome"
        f"{', with the same folds at every landmark' * has_several_landmarks(result)}. Scaling, "
        "coding, blending and thresholds were learned from the training people alone."
    )


def measures(result: PublicResult) -> str:
    """Describe the measures of accuracy and their intervals."""
    summary, groups = result.summary, result.get(SUBGROUPS)["column"].unique()
    sentences = [
        "Measures were weighted by the inverse Kaplan-Meier chance of staying in follow-up (Graf "
        "et al. 1999). Their 95% intervals come from 2,000 bootstrap samples of people, the same "
        "for all models. A risk at or over the training people's incidence counted as positive.",
        "For scoring, an onset was spread over its interval at the cohort's own rate."
        * summary["scored_between_visits"],
        "People with the competing event counted as controls, in the concordance too (Wolbers et "
        "al. 2014), and observed risks are cumulative incidences (Aalen and Johansen 1978)."
        * bool(summary["competing"]),
        "The calibration intercept and slope are weighted logistic regressions of the outcome on "
        "the log odds of the risk, the intercept with the slope held at 1."
        * ("calibration_slope" in set(result[METRICS].dropna(subset="value")["metric"])),
        "Decision curves show net benefit (Vickers and Elkin 2006)."
        * bool(len(result.get(DECISION))),
        f"Accuracy was broken down by {list_text(groups)}." * bool(len(groups)),
    ]
    return " ".join(filter(None, sentences))


def conditional_discrimination(result: PublicResult, confounders: list[str]) -> str:
    """Describe how discrimination was made conditional on the confounders."""
    names = list_text(confounders, len(confounders))
    sentences = [
        f"For the AUC and the measures at a threshold, cases and controls were balanced on {names} "
        "by overlap weights (Li and Li 2019), from a ridge logistic model of the propensity.",
        "The weights were raked to balance each batch exactly, and the concordance compared people "
        "within a batch." * bool(result.summary["design"]["batches"]),
        "In training, the hazard that these terms implied was an offset." * (not result.applied),
    ]
    return " ".join(filter(None, sentences))


def importance(result: PublicResult) -> str:
    """Define an input's importance."""
    return (
        "An input's importance is the AUC lost among the held-out people of the first repeat when "
        "its values are replaced by the training people's typical course."
    )


def reasons(result: PublicResult) -> str:
    """Define the table `reasons`."""
    return (
        "A person's reasons are the inputs whose replacement by the typical course moves their "
        "risk most."
    )


def added_value(result: PublicResult) -> str:
    """Define a modality's added value."""
    return (
        "A modality's added value is the paired loss when the three blended models are fitted anew "
        "without it, in the same blend and on the folds of the first repeat."
    )


def _event(result: PublicResult) -> str:
    target, at_risk = (" or ".join(result.summary[key]) for key in ("target", "at_risk"))
    text = f" The event was {target}, and those at risk had a latest diagnosis of {at_risk}."
    return text * bool(target)


def _competing(result: PublicResult) -> str:
    name = result.summary["competing"]
    return (
        f" The event and the competing event ({name}) each had a hazard of their own, and the risk "
        "is the cumulative incidence that the two imply."
    ) * bool(name)


TOPICS: Topics = {
    "data": [landmarks, latest_visits, inputs],
    "model": [forecaster, saved_forecaster, ablations, pretraining],
    "validation": [cross_validation, measures, conditional_discrimination],
    "drivers": [importance, reasons, added_value],
}
