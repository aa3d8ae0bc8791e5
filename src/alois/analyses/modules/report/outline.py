"""The report of `alois modules`."""

from dataclasses import replace

from alois.analyses.modules.report import sections, text
from alois.analyses.modules.report.methods import TOPICS
from alois.analyses.modules.schema import COVERAGE
from alois.genetics.report import sections as genetics
from alois.genetics.report.methods import TOPICS as GENETICS
from alois.interpret.report.outline import factor_outline
from alois.report.blocks import Outline, Term
from alois.report.privacy import PublicResult

_TERMS = (
    Term("Module", ("module",), "Features that rise and fall together across people."),
    Term(
        "Across views", ("across",), "Found without one view, the score still predicts that view."
    ),
    Term("Rank", ("rank is",), "The number of modules."),
    Term("Locus", ("loci", "locus"), "A stretch of the genome whose SNPs go with a score."),
)


def outline(result: PublicResult) -> Outline:
    """The page of a fit, or of its application to a second cohort."""
    absent = result.get(COVERAGE).query("found == 0")["view"]
    shared = factor_outline(result, TOPICS, GENETICS, absent_views=list(absent))
    shared = replace(shared, terms=[*_TERMS, *shared.terms])
    if result.applied:
        findings = [text.applied(result), *text.outliers(result), *shared.findings]
        parts = [sections.coverage(result), *shared.sections]
        return replace(
            shared,
            title="Modules in a second cohort",
            findings=findings,
            sections=parts,
        )
    parts = [
        sections.overview(result),
        genetics.section(result),
        *shared.sections,
        sections.fit(result),
        sections.experiments(result),
    ]
    findings = [*text.findings(result), *genetics.findings(result), *shared.findings]
    return replace(shared, findings=findings, sections=[part for part in parts if part.blocks])
