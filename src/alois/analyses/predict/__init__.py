"""Prediction of a class, stage or number from any views."""

from alois.analyses.predict.options import PredictApplyOptions, PredictOptions
from alois.core.analysis import Analysis, Lazy

ANALYSIS = Analysis(
    PredictOptions,
    PredictApplyOptions,
    fit=Lazy("alois.analyses.predict.run:analyse"),
    apply=Lazy("alois.analyses.predict.run:apply_saved"),
    schema=Lazy("alois.analyses.predict.schema:SCHEMA"),
    report=Lazy("alois.analyses.predict.report.outline:outline"),
    demo=Lazy("alois.analyses.predict.demo:write_demo"),
    migrate=Lazy("alois.analyses.predict.migrations:migrate"),
    checked="predictors yardstick",
)
