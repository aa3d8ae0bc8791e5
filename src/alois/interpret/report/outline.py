"""The part of the report that modules and signatures share."""

from dataclasses import replace
from functools import partial

from alois.core.result import ResultData
from alois.interpret.report import findings, overview
from alois.interpret.report import methods as interpretation
from alois.interpret.report.cards import Story
from alois.interpret.report.colors import factor_colors
from alois.interpret.report.content import Content
from alois.interpret.report.glossary import TERMS
from alois.interpret.report.inference import methods as inference
from alois.interpret.report.inference import sentences
from alois.interpret.report.inference.sections import sections as inference_sections
from alois.interpret.report.one_module import module_section
from alois.interpret.report.search import search_entries
from alois.prepare import methods as preparation
from alois.report.blocks import OPEN_CARDS, Outline, Search, Section
from alois.report.methods import Topics, describe


def factor_outline(result: ResultData, *topics: Topics) -> Outline:
    """Findings, sections and methods of the interpretation, each only if its table is there.

    `topics` word the steps of the analysis itself.
    """
    content = Content(result)
    story = Story(content)
    sections = [
        Section("Overview", overview.summary(content)),
        Section("Overlap", overview.overlap(content)),
        Section("Covariates", overview.associations(content)),
        *inference_sections(content),
        Section("Gene sets", overview.enrichment(content)),
        Section("Protein networks", overview.networks(content)),
    ]
    if content.has("members") or content.has("loadings"):
        each = [
            replace(
                module_section(content, module),
                subtitle=" · ".join(filter(None, [story.name(module), *story.doubts(module)])),
                folded=module not in story.findings[:OPEN_CARDS],
            )
            for module in content.modules
        ]
        sections.append(Section(f"Each {content.noun}", each))
    return Outline(
        f"{content.noun.title()}s",
        [*sentences.findings(content), *findings.overall(content)],
        [section for section in sections if section.blocks],
        describe(result, preparation.TOPICS, *topics, interpretation.TOPICS, inference.TOPICS),
        [story.card(module) for module in story.findings],
        factor_colors(result),
        TERMS,
        Search("a gene, region, pathway", partial(search_entries, result)),
    )
