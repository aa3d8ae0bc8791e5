"""Modules that tie the features of several views together."""

from alois.analyses.modules.options import ModulesApplyOptions, ModulesOptions
from alois.core.analysis import Analysis, Lazy

ANALYSIS = Analysis(
    ModulesOptions,
    ModulesApplyOptions,
    fit=Lazy("alois.analyses.modules.run:analyse"),
    apply=Lazy("alois.analyses.modules.run:apply_saved"),
    schema=Lazy("alois.analyses.modules.schema:SCHEMA"),
    report=Lazy("alois.analyses.modules.report.outline:outline"),
    demo=Lazy("alois.analyses.modules.demo:write_demo"),
    migrate=Lazy("alois.analyses.modules.migrations:migrate"),
    checked="adjust",
    further_demos={
        "visits": Lazy("alois.analyses.modules.demo:write_visits_demo"),
        "cortex": Lazy("alois.analyses.modules.demo:write_cortex_demo"),
    },
    estimators={
        "SparseFA": Lazy("alois.sparse_fa.estimator:SparseFA"),
        "JointNMF": Lazy("alois.analyses.modules.nmf.estimator:JointNMF"),
    },
)
