"""The stage of disease, from mass spectra."""

from alois.analyses.staging.options import StagingApplyOptions, StagingOptions
from alois.core.analysis import Analysis, Lazy

ANALYSIS = Analysis(
    StagingOptions,
    StagingApplyOptions,
    fit=Lazy("alois.analyses.staging.run:analyse"),
    apply=Lazy("alois.analyses.staging.run:apply_saved"),
    schema=Lazy("alois.analyses.staging.schema:SCHEMA"),
    report=Lazy("alois.analyses.staging.report.outline:outline"),
    demo=Lazy("alois.analyses.staging.demo:write_demo"),
    migrate=Lazy("alois.analyses.staging.migrations:migrate"),
    check=Lazy("alois.analyses.staging.check:inspect_spectra"),
    checked="label subject stages batch",
    estimators={
        "PeakVoteClassifier": Lazy(
            "alois.analyses.staging.classifiers.peak_vote:PeakVoteClassifier"
        ),
        "EigenmatrixClassifier": Lazy(
            "alois.analyses.staging.classifiers.eigenmatrix:EigenmatrixClassifier"
        ),
    },
)
