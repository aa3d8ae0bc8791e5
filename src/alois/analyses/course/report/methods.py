"""The methods text of `course`. Each writer is a step."""

from alois.analyses.course import fitting
from alois.analyses.course.markers import MAX_Z
from alois.analyses.course.schema import MARKERS, MODEL_CHOICE
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.design.covariates import MIN_GROUP
from alois.report.methods import Topics
from alois.report.wording import list_text


def norms(
    result: ResultData,
    column: str,
    healthy: int,
    cases: int,
    unlabelled: int,
    covariates: list[str],
    batches: list[str],
    logged: int,
) -> str:
    """Describe the z-scores and the choice of markers."""
    markers, levels = result[MARKERS], list_text(result.settings["controls"][column], None, "or")
    sentences = [
        f"Each of {count_text(len(markers), 'marker')} was expressed as a z-score against "
        f"{healthy:,} controls ({column} {levels}).",
        f"For {logged:,} of them, logarithms were taken first, as these were more normal among the "
        "controls." * bool(logged),
        f"The effects of {list_text(covariates)} were estimated in the controls and removed."
        * bool(covariates),
        f"Batches ({list_text(batches)}) were harmonised on their controls, with random effects "
        "for each marker's mean and log variance." * bool(batches),
        f"Markers were kept if they differed between the controls and the {cases:,} other people "
        "at a false discovery rate of 5% (Benjamini and Hochberg 1995), by linear regression with "
        f"robust errors. That left {markers['used'].sum():,}.",
        f"The {count_text(unlabelled, 'person')} without a {column} entered the model, but not "
        "that comparison." * bool(unlabelled),
    ]
    return " ".join(filter(None, sentences))


def extrapolated(result: ResultData, covariate: str, samples: int) -> str:
    """Describe the samples that are unlike every control."""
    return (
        f"The {count_text(samples, 'sample')} whose {covariate} lay outside the controls' range "
        "(for a number, by over one SD) were staged, but not used in the fit or the tests."
    )


def unharmonised(result: ResultData, samples: int) -> str:
    """Describe the samples whose batch is small, and has no norm."""
    return (
        f"The {count_text(samples, 'sample')} from small batches with fewer than {MIN_GROUP} "
        "controls were scored as if of the average batch, and the markers' standard errors were "
        "clustered by those batches."
    )


def recalibration(result: ResultData, markers: list[str]) -> str:
    """Describe the harmonisation of a new cohort."""
    return (
        f"As this cohort's controls differed from the fit's in {list_text(markers, 8)}, "
        "those markers were rescaled so that the controls' mean and SD matched the fit's."
    )


def unfitted(result: ResultData, samples: int) -> str:
    """Describe the samples whose batch has no norm."""
    return (
        f"The {count_text(samples, 'sample')} from large batches with fewer than {MIN_GROUP} "
        "controls were staged, but not used in the fit."
    )


def wild_values(result: ResultData, count: int) -> str:
    """Describe the outlying values."""
    return (
        f"The fit left out {count_text(count, 'value')} over {fitting.WILD_SD} SD from what the "
        "person's other markers predicted."
    )


def event_model(result: ResultData, people: int, published: bool) -> str:
    """Describe the model and its fit."""
    noise = (
        "Noise was independent with unit variance, and all stages were equally likely."
        if published
        else "Unlike in the published model, we estimated the share of each stage, each marker's "
        "initial and final values, the curvature of the first rise, and the covariance of the "
        "noise, whose variance could rise with the stage."
    )
    return (
        f"Z-scores were signed so that disease was high, and winsorised at ±{MAX_Z}. The z-score "
        "model of Subtype and Stage Inference (Young et al. 2018) was fitted to one sample of each "
        f"of {people:,} people, by greedy search and simulated annealing. Its "
        f"{count_text(result.summary['events'], 'event')} were each marker's reaching z = 1, and "
        f"also z = 2 and z = 3 if at least {fitting.MIN_REACHED} cases and "
        f"{fitting.MIN_REACHED_SHARE:.0%} of them did so. {noise}"
    )


def model_choice(result: ResultData) -> str:
    """Describe the cross-validation."""
    count = result.summary["subtypes"]
    chosen = count_text(count, "subtype") if count else "no order of events"
    return (
        f"A model in which all markers change in proportion was compared with models of up to "
        f"{count_text(result[MODEL_CHOICE]['subtypes'].max(), 'subtype')}, by {fitting.FOLDS}-fold "
        "cross-validation. A model was preferred to the simpler ones if it raised the held-out log "
        f"likelihood by {fitting.MIN_Z:g} standard errors, and by {fitting.MIN_GAIN} per person. "
        f"The chosen model had {chosen}."
    )


def positions(result: ResultData) -> str:
    """Describe the uncertainty of the orders."""
    return (
        "The events' positions were sampled by Markov chain Monte Carlo in each of "
        f"{fitting.RESAMPLES} bootstrap resamples, with the controls' means and SDs estimated "
        "anew, and the samples were pooled (Huggins and Miller 2023)."
    )


def staged(result: ResultData) -> str:
    """Describe the assignment of samples."""
    return "Each sample was given its posterior median stage" + (
        " and, past stage 0, its most probable subtype." if result.summary["subtypes"] else "."
    )


def joined_visits(result: ResultData, correlation: float) -> str:
    """Describe the model of visits."""
    return (
        "A person's visits were joined by a hidden Markov model, in which the subtype was fixed, "
        "the stage could not fall, and noise was correlated from one visit to the next (r = "
        f"{correlation:.2f}). The rate of advance was the slope within people of stages assigned "
        "to each visit alone, among those in the middle 80% of the course."
    )


def links(result: ResultData, batches: list[str]) -> str:
    """Describe the tests against the sample table."""
    allowing = f", allowing for {list_text(batches)}" * bool(batches)
    subtypes = " and, past stage 0, the probabilities of the subtypes" * (
        result.summary["subtypes"] > 1
    )
    return (
        "In one sample of each person, the other variables were tested against the "
        f"stage{subtypes} by permutation tests of ranks{allowing}, at a false discovery rate of "
        "5%. A parametric bootstrap allowed for the error of any covariate's effect on the "
        "z-scores."
    )


TOPICS: Topics = {
    "data": [norms, extrapolated, unharmonised, unfitted, recalibration, wild_values],
    "model": [event_model, model_choice, positions],
    "people": [staged, joined_visits, links],
}
