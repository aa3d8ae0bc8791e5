"""The risk of an event such as dementia, from a history of visits."""

from alois.analyses.progression.options import ProgressionApplyOptions, ProgressionOptions
from alois.core.analysis import Analysis, Lazy

ANALYSIS = Analysis(
    ProgressionOptions,
    ProgressionApplyOptions,
    fit=Lazy("alois.analyses.progression.run:analyse"),
    apply=Lazy("alois.analyses.progression.run:apply_saved"),
    schema=Lazy("alois.analyses.progression.schema:SCHEMA"),
    report=Lazy("alois.analyses.progression.report.outline:outline"),
    demo=Lazy("alois.analyses.progression.demo:write_demo"),
    migrate=Lazy("alois.analyses.progression.migrations:migrate"),
    check=Lazy("alois.analyses.progression.check:inspect_visits"),
    checked="time origin diagnosis target at_risk controls event event_time modality static "
    "baseline join landmark horizons competing competing_time last_well",
    estimators={
        "MultimodalGRU": Lazy("alois.analyses.progression.models.multimodal_gru:MultimodalGRU"),
    },
)
