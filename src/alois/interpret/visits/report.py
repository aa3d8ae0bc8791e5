"""Change over time on the page: its sentences, figures, tables and methods."""

from functools import partial

import pandas as pd

from alois.core.plurals import count_text
from alois.design.visit_table import VISITS
from alois.interpret.report.inference import plots
from alois.interpret.report.inference.sentences import adjustment, module_labels
from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.report.sentences import Q_THRESHOLD
from alois.interpret.schema import COVARIATES, MODULES, SCORES
from alois.interpret.visits.changes import Question
from alois.interpret.visits.schema import CHANGES, RATES, SCORES_OVER_TIME, TRAJECTORIES
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, grid
from alois.report.drawing.colors import group_colors
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Key, Sheet
from alois.report.methods import Topics
from alois.report.style import INK
from alois.report.wording import list_text, stated

_INTERVAL = " (95% CI {} to {}; "
_PANELS, _FOREST_ROWS, _DRAWN_PEOPLE, _TABLE_ROWS, _NAMED = 6, 10, 30, 100, 3


def findings(result: ModuleResult) -> list[str]:
    """The summary's sentences on change, or on the user's model."""
    sentences, modules = [], result.get(MODULES)
    if "found_in" in modules and len(only := modules["module"][modules["found_in"] == "changes"]):
        sentences.append(
            f"{list_text(only, 8)} came from the changes within people, and not from their levels."
        )
    table, labels = result.get(CHANGES), module_labels(result)
    of_modules, per = table[table["view"] == ""], _per_unit(result)
    for question, rows in of_modules.groupby("question"):
        if question == Question.FORMULA and (rows["module"] != "").any():
            rows = rows[rows["term"].str.contains("score") | (rows["response"] == rows["module"])]
        passed = significant(rows)
        estimates = list_text(
            f"{_claim(row, labels)} "
            f"{plots.interval_text(row.effect, row.low, row.high, _INTERVAL)}{stated('q', row.q)})"
            for row in passed.head(_NAMED).itertuples()
        )
        opening, nothing = {
            Question.RATE: (
                f"The change in the score {per} is",
                f"No {result.noun} changes with time",
            ),
            Question.DIFFERENCE: (
                f"The groups differ in their change {per}, for",
                f"No {result.noun} changes faster in one group than in another",
            ),
            Question.PREDICTION: (
                f"For each SD of the baseline score, the change {per} differs by:",
                "No baseline score predicts the change in an outcome",
            ),
            Question.FORMULA: (
                "In your model, the clearest coefficients are:",
                "No coefficient of your model differs from zero",
            ),
        }[Question(question)]
        more = f" {len(passed) - _NAMED} more pass {Q_THRESHOLD}." * (len(passed) > _NAMED)
        sentences.append(
            f"{opening} {estimates}.{more}" if len(passed) else f"{nothing} ({Q_THRESHOLD})."
        )
    for question, rows in table[table["view"] != ""].groupby("question"):
        verb = {
            Question.RATE: "change with time",
            Question.DIFFERENCE: "change at different rates",
            Question.PREDICTION: "predict a change from baseline",
            Question.FORMULA: "have a coefficient other than zero",
        }[Question(question)]
        tested, passed = (
            len(part.drop_duplicates(["view", "feature"])) for part in (rows, significant(rows))
        )
        sentences.append(
            f"Of {count_text(tested, 'single feature')}, {passed or 'none'} {verb} ({Q_THRESHOLD})."
        )
    return sentences


def _claim(row: pd.Series, labels: dict[str, str]) -> str:
    module = labels.get(row.module, "")
    if row.question == Question.PREDICTION:
        return f"{row.response} with {module},"
    if row.question == Question.FORMULA:
        return f"{row.term}{f' for {module}' * bool(module)},"
    where = f" in {row.term.removesuffix(':time')}" * bool(row.covariate)
    return f"{module}{where}{f' against {row.reference}' * bool(row.reference)},"


def _per_unit(result: ModuleResult) -> str:
    unit = result.summary.get("visits", {}).get("unit", "")
    return f"per {unit.removesuffix('s') or 'unit of time'}"


def section(result: ModuleResult) -> Section:
    """Trajectories, the forest plot of the coefficients, and their tables."""
    table, blocks, labels = result.get(CHANGES), list[Block](), module_labels(result)
    of_modules, singles = table[table["view"] == ""], table[table["view"] != ""]
    if result.has(TRAJECTORIES):
        lines = result[TRAJECTORIES]
        changing = of_modules[of_modules["question"] != Question.PREDICTION]
        order = [
            m
            for m in dict.fromkeys([*changing["module"], *result.modules])
            if m in set(lines["module"])
        ]
        caption = (
            "Each group's fitted line with its 95% interval, "
            f"{adjustment(result, of_levels=False)}. Groups are those at baseline. Thin lines are "
            f"up to {_DRAWN_PEOPLE} people of each."
        )
        blocks.append(
            Plot(
                "trajectories",
                caption,
                partial(_trajectories, result, {m: labels[m] for m in order[:_PANELS]}),
            )
        )
    modelled, panels = of_modules[of_modules["module"] != ""], []
    is_predictor = modelled["response"] != modelled["module"]
    titles = modelled["term"].mask(
        modelled["question"] == Question.PREDICTION, "baseline score:time"
    )
    for title, rows in modelled.groupby(
        titles.mask(is_predictor, modelled["response"] + " ~ " + titles), sort=False
    ):
        first = rows.iloc[0]
        if (
            first["question"] != Question.FORMULA
            or "score" in title
            or first["response"] == first["module"]
        ):
            label = {Question.RATE: "Change", Question.FORMULA: "Coefficient"}.get(
                first["question"], "Difference in change"
            )
            label += f" {_per_unit(result)}" * (first["question"] != Question.FORMULA)
            shown = rows.head(_FOREST_ROWS).rename(columns={"people": "n"})
            panels.append(
                (
                    title,
                    shown.assign(
                        measure=plots.SLOPE, note="", coefficient=shown["effect"], label=label
                    ),
                )
            )
    if panels:
        caption = f"The clearest coefficients, with 95% intervals. Colour marks {Q_THRESHOLD}."
        blocks.append(Plot("changes", caption, partial(plots.forest, panels[:_PANELS], labels)))
    shown = ["response", "term", "effect", "low", "high", "p", "q", "people"]
    if len(of_modules):
        columns = ["module"] * bool((of_modules["question"] == Question.FORMULA).any()) + shown
        blocks.append(
            Table(of_modules[columns], "The same models as a table.", CHANGES.name, _TABLE_ROWS)
        )
    if result.has(RATES):
        blocks.append(
            Table(
                result[RATES],
                f"The mean change in each score {_per_unit(result)}.",
                RATES.name,
                _TABLE_ROWS,
            )
        )
    if "between_people" in (modules := result.get(MODULES)) and len(modules):
        shares = modules.filter(["module", "between_people", "within_people", "found_in"])
        blocks.append(
            Table(
                shares,
                "The share of each score's variance between and within people.",
                MODULES.name,
            )
        )
    if len(singles):
        blocks.append(
            Table(
                singles[["view", *shown]],
                "The same models for single features, clearest first.",
                CHANGES.name,
                _TABLE_ROWS,
            )
        )
    return Section("Change over time" if "visits" in result.summary else "Your model", blocks)


def _trajectories(result: ModuleResult, labels: dict[str, str], layout: Layout) -> Sheet:
    lines, visits = result[TRAJECTORIES], result[VISITS].set_index("sample")
    column, scores = (
        lines["covariate"].iloc[0],
        result[SCORES_OVER_TIME if result.has(SCORES_OVER_TIME) else SCORES]
        .set_index("sample")
        .reindex(visits.index),
    )
    people = visits.groupby("subject", sort=False)
    time, covariates = visits["time"] - people["time"].transform("min"), result.get(COVARIATES)
    groups = pd.Series("", visits.index)
    if column in covariates:
        at_visits = (
            covariates.set_index(covariates.columns[0])[column].reindex(visits.index).fillna("")
        )
        groups = at_visits.groupby(visits["subject"]).transform("first")
    colors = (
        group_colors(lines["group"].unique()) | layout.colors.groups(column)
        if column
        else {"": INK}
    )
    legend = [Key(group, colors[group], "line") for group in lines["group"].unique() if group]
    sheet, cells = grid(
        layout,
        len(labels),
        2.9,
        2.4,
        legend,
        across=min(len(labels), layout.across(len(labels), 2.4, 3)),
    )
    unit = result.summary["visits"]["unit"] or "time"
    followed = visits["subject"][time > 0].drop_duplicates()
    drawn = visits["subject"].isin(followed.groupby(groups).head(_DRAWN_PEOPLE)) & groups.isin(
        lines["group"]
    )
    for cell, (module, label) in zip(cells, labels.items(), strict=True):
        own = lines[lines["module"] == module]
        seen = drawn & scores[module].notna()
        x = Axis([*time[drawn], *own["time"]], f"{unit.capitalize()} since baseline")
        panel = Panel(
            sheet,
            cell,
            x,
            Axis([*scores[module][seen], *own["low"], *own["high"]], "Score"),
            label,
        )
        for _, rows in visits[seen].groupby("subject"):
            panel.line(
                time[rows.index],
                scores[module][rows.index],
                colors[groups[rows.index[0]]],
                0.5,
                alpha=0.3,
            )
        for group, rows in own.groupby("group", sort=False):
            panel.band(rows["time"], rows["low"], rows["high"], colors[group], 0.3)
            panel.line(rows["time"], rows["effect"], colors[group], 2)
    return sheet


def slopes(result: ModuleResult) -> str:
    """Describe each person's rate of change."""
    return (
        "Each person's rate of change was the best linear unbiased prediction of their slope, in a "
        "mixed model of the score on time alone."
    )


def mixed_models(result: ModuleResult, questions: list[str], is_curved: bool) -> str:
    """Describe the default models of change."""
    asked = {
        Question.RATE: (
            "Each score and feature was modelled on the time since the person's first sample."
        ),
        Question.DIFFERENCE: (
            "Each score and feature was modelled on the group at baseline, the time since then, "
            "and their interaction."
        ),
        Question.PREDICTION: (
            "Each repeated outcome was modelled on one standardised baseline score or feature, "
            "the time since baseline, and their interaction."
        ),
    }
    return " ".join(
        [
            *(asked[Question(question)] for question in questions),
            f"These linear mixed models were {adjustment(result, of_levels=False)}, and for the "
            "time of entry where that varied. Covariates were taken at baseline and batches at "
            "each visit, and each could also affect the slope.",
            *["Models with an interaction had a common quadratic term in time."] * is_curved,
            f"{_RANDOM_EFFECTS} Cluster-robust standard errors replaced the model-based ones where "
            "they were significantly larger (p < 0.1).",
        ]
    )


def formula(result: ModuleResult, text: str, random: bool, is_categorical: bool) -> str:
    """Describe the user's model."""
    batches = result.summary["design"]["batches"]
    allowed = f", with {list_text(batches)} as further covariates" * bool(batches)
    if is_categorical:
        robust = " Standard errors were clustered by person." * random
        return f"The logistic or proportional-odds model {text} was fitted{allowed}.{robust}"
    if random:
        return f"The linear mixed model {text} was fitted{allowed}. {_RANDOM_EFFECTS}"
    return f"The linear model {text} was fitted{allowed}."


def carried_scores(result: ModuleResult) -> str:
    """Describe the visits at which a module was not measured."""
    return (
        f"At a visit with no new measurement of its members, a {result.noun} kept the person's "
        "latest score. Such visits were left out of the models of its change."
    )


def same_views(result: ModuleResult) -> str:
    """Describe the scores whose change was modelled."""
    return (
        "As the views differed between visits, each module's change was measured by scores from "
        "one fixed set of views, in the samples that had them all."
    )


_RANDOM_EFFECTS = (
    "Each person had a random intercept and, where time was a term, a correlated random slope. The "
    "models were fitted by restricted maximum likelihood (Bates et al. 2015), and coefficients "
    "were tested with Satterthwaite's degrees of freedom (Kuznetsova et al. 2017)."
)
TOPICS: Topics = {"change": [same_views, carried_scores, slopes, mixed_models, formula]}
