"""Gene signatures, by stabilised ICA and non-smooth NMF."""

from alois.analyses.signatures.options import SignaturesApplyOptions, SignaturesOptions
from alois.core.analysis import Analysis, Lazy

ANALYSIS = Analysis(
    SignaturesOptions,
    SignaturesApplyOptions,
    fit=Lazy("alois.analyses.signatures.run:analyse"),
    apply=Lazy("alois.analyses.signatures.run:apply_saved"),
    schema=Lazy("alois.analyses.signatures.schema:SCHEMA"),
    report=Lazy("alois.analyses.signatures.report.outline:outline"),
    demo=Lazy("alois.analyses.signatures.demo:write_demo"),
    migrate=Lazy("alois.analyses.signatures.migrations:migrate"),
    checked="group scale",
    estimators={
        "NonSmoothNMF": Lazy("alois.analyses.signatures.nsnmf.estimator:NonSmoothNMF"),
        "StableICA": Lazy("alois.analyses.signatures.ica.estimator:StableICA"),
    },
)
