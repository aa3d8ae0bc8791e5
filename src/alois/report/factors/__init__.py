"""The part of the report that modules and signatures share."""

from collections.abc import Mapping, Sequence

from alois.data.result import ResultData
from alois.report.blocks import Outline, Section
from alois.report.factors import findings, methods, overview
from alois.report.factors.content import Block, Content
from alois.report.factors.one_module import module_section


def factor_outline(
    result: ResultData, extra: Mapping[str, Sequence[Block]] | None = None
) -> Outline:
    """Findings, sections and methods of the interpretation. A part without its table is left out.

    The blocks of `extra[module]` follow the opening paragraph of that module's section.
    """
    content = Content(result)
    sections = [
        Section("Overview", overview.summary(content)),
        Section("Overlap", overview.overlap(content)),
        Section("Covariates", overview.associations(content)),
        Section("Gene sets", overview.enrichment(content)),
        Section("Protein networks", overview.networks(content)),
    ]
    if content.has("members") or content.has("loadings") or extra:
        each = [module_section(content, m, (extra or {}).get(m, ())) for m in content.modules]
        sections.append(Section(f"Each {content.noun}", each))
    paragraphs, references = methods.describe(content)
    return Outline(
        f"{content.noun.title()}s",
        findings.overall(content),
        [section for section in sections if section.blocks],
        paragraphs,
        references,
    )
