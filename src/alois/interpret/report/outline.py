"""The part of the report that modules and signatures share."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import pandas as pd

from alois.interpret.report import cohorts, overview, sentences
from alois.interpret.report import methods as interpretation
from alois.interpret.report.cards import ModuleSummary, ModuleTest
from alois.interpret.report.colors import factor_colors
from alois.interpret.report.glossary import TERMS
from alois.interpret.report.inference import methods as inference
from alois.interpret.report.inference.sections import sections as inference_sections
from alois.interpret.report.inference.sentences import inference_summary
from alois.interpret.report.module_result import ModuleResult
from alois.interpret.report.one_module import module_section
from alois.interpret.report.search import search_entries
from alois.interpret.schema import LOADINGS, MEMBERS
from alois.interpret.visits import report as change
from alois.prepare import design_methods
from alois.prepare import methods as preparation
from alois.report.blocks import OPEN_CARDS, Outline, Search, Section
from alois.report.methods import Topics, describe
from alois.report.privacy import PublicResult


def factor_outline(
    shown: PublicResult,
    *topics: Topics,
    noun: str = "module",
    test: ModuleTest = ModuleTest.ACROSS_VIEWS,
    absent_views: Collection[str] = (),
    gene_list: pd.DataFrame | None = None,
) -> Outline:
    """The summary, cards, sections and methods of the interpretation, for the tables at hand.

    `topics` word the steps of the analysis itself, and `test` says what its `p` and `q` test.
    `absent_views` were fitted but not given to `apply`. A `gene_list` is added to the search.
    """
    result = ModuleResult(**vars(shown), noun=noun)
    summary = ModuleSummary(result, test, absent_views)
    sections = [
        Section("Overview", [*cohorts.summary_figure(result), *overview.summary(result)]),
        change.section(result),
        Section("Overlap", overview.overlap(result)),
        Section("Covariates", overview.associations(result)),
        *inference_sections(result),
        *cohorts.sections(result),
        Section("Gene sets", overview.enrichment(result)),
        Section("Protein networks", overview.networks(result)),
    ]
    if result.has(MEMBERS) or result.has(LOADINGS):
        each = [
            replace(
                module_section(result, module),
                subtitle=" · ".join(
                    filter(None, [summary.name(module), *summary.flag_labels(module)])
                ),
                folded=module not in summary.featured[:OPEN_CARDS],
            )
            for module in result.modules
        ]
        sections.append(Section(f"Each {noun}", each))
    return Outline(
        f"{noun.title()}s",
        [
            *change.findings(result),
            *inference_summary(result),
            *cohorts.findings(result),
            *sentences.overall(result),
        ],
        [section for section in sections if section.blocks],
        describe(
            result,
            preparation.TOPICS,
            design_methods.TOPICS,
            *topics,
            interpretation.TOPICS,
            inference.TOPICS,
            change.TOPICS,
        ),
        [summary.card(module) for module in summary.featured],
        factor_colors(result),
        TERMS,
        Search("a gene, region, pathway", partial(search_entries, result, gene_list)),
        cohorts.lead_figure(result, {m: summary.name(m) for m in summary.featured[:OPEN_CARDS]}),
        summary.order_text,
    )
