"""A methods paragraph for a `predict` result, of the steps that ran."""

from alois.data.result import ResultData
from alois.plurals import count_text
from alois.report.prediction.classes import ENGINE_REFERENCES
from alois.report.wording import list_text

REFERENCES = [
    *ENGINE_REFERENCES,
    "Piironen J, Paasiniemi M, Vehtari A (2020). Projective inference in high-dimensional "
    "problems: prediction and feature selection. Electronic Journal of Statistics 14, 2155-2197.",
]


def fitted_methods(result: ResultData) -> list[str]:
    return [" ".join(filter(None, part(result))) for part in (_preparation, _models, _evaluation)]


def applied_methods(result: ResultData) -> list[str]:
    text = (
        "The new views were prepared and scaled as in the fit, and each person was judged by the "
        "saved model of the views that they have."
    )
    classes = (
        " Probabilities assume the classes' shares of the fitted cohort, and a person is called by "
        "the class whose probability rose most above its share."
    )
    return [text + classes * bool(result.model["stages"])]


def _preparation(result: ResultData) -> list[str]:
    settings, kept = result.settings, result.tables["kept"].fillna("")
    return [
        *(f"View {r.view} was {r.preparation}." for r in kept.itertuples() if r.preparation),
        "Columns of text became one indicator a level." * bool(kept["levels_of_text"].any()),
        "Rows were screened for outliers, which count as missing."
        * bool(result.model["outlier_rules"]),
        f"Features were adjusted for {list_text(settings['adjust'])} by least squares."
        * bool(settings["adjust"]),
        "Features were standardised and their tails drawn in, as 2.5 tanh(z / 2.5). Any missing "
        "cell stood at the mean.",
        f"The scores of {count_text(settings['modules'], 'module')} of sparse factor analysis were "
        "further inputs." * bool(settings["modules"]),
        "All of this was learned from the training people of each fold.",
    ]


def _models(result: ResultData) -> list[str]:
    settings, classes = result.settings, bool(result.model["stages"])
    discriminant = ", shrunken discriminant analysis" * classes
    return [
        f"The default model blends ridge and elastic-net {'logistic' if classes else 'linear'} "
        f"regression, a spike-and-slab linear regression{discriminant} and a random forest of "
        f"{settings['trees']:,} trees. Penalties, the blend and its calibration were chosen on "
        "people held out within each training set.",
        "Classes were weighted equally, and probabilities then brought to their shares of the "
        "cohort. A person was called by the class whose probability rose most above its share."
        * classes,
        "It was also fitted to each view alone and to all but each, and those models judged anyone "
        "who lacked a view." * (len(result.model["models"]) > 1),
        "The panel's features were those that best reproduced the spike-and-slab scores, by "
        f"forward selection. Its size was the smallest, up to {settings['max_panel']}, that lost "
        "at most 0.01 within the training set, or else that limit.",
        "Its weights were refitted by ridge logistic regression."
        * (len(result.model["stages"]) > 2),
        f"The yardstick was the default model on {list_text(settings['yardstick'])}."
        * bool(settings["yardstick"]),
    ]


def _evaluation(result: ResultData) -> list[str]:
    settings, summary = result.settings, result.summary
    quick = settings["shuffle_test"] == "linear"
    refitted = "two linear models, of which the better counts, were" if quick else "the blend was"
    replicates = summary["samples"] > summary["people"]
    pooled = "scored one by one" if result.model["by_visit"] else "averaged"
    return [
        f"Performance is the mean over {count_text(settings['repeats'], 'repeat')} of "
        f"{summary['folds']} folds of people, stratified by the label.",
        f"A person's samples stayed in one fold, and their predictions were {pooled}." * replicates,
        "AUC is the mean of each class against the rest." * (len(result.model["stages"]) > 2),
        "The 95% intervals come from a bootstrap of people, and differences are paired.",
        "In the shuffled-label test, labels were shuffled among people within the folds of the "
        f"first repeat, and {refitted} refitted for each of {settings['permutations']:,} shuffles.",
        "The test was repeated within batches, and the tie of batch to label was tested by "
        "shuffling." * ("batch_p" in summary),
        "The same was done for the sets of views that people have." * ("coverage_p" in summary),
        "Batches were held out in turn from the whole procedure."
        * ("batch_metrics" in result.tables),
    ]
