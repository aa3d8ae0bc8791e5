"""The course of a disease: the order in which markers change, with subtypes and stages."""

from alois.analyses.course.options import CourseApplyOptions, CourseOptions
from alois.core.analysis import Analysis, Lazy

ANALYSIS = Analysis(
    CourseOptions,
    CourseApplyOptions,
    fit=Lazy("alois.analyses.course.run:analyse"),
    apply=Lazy("alois.analyses.course.run:apply_saved"),
    schema=Lazy("alois.analyses.course.schema:SCHEMA"),
    report=Lazy("alois.analyses.course.report.outline:outline"),
    demo=Lazy("alois.analyses.course.demo:write_demo"),
    checked="controls",
)
