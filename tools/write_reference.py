"""Write docs/reference.md from the commands, and docs/tables.md from the tables' schemas."""

import textwrap
from pathlib import Path

import click

from alois.analyses import ANALYSES
from alois.api.saved import schema_of
from alois.cli.main import cli
from alois.core.schema import Role
from alois.report.privacy import MIN_SUMMARISED
from alois.report.wording import list_text

DOCS = Path(__file__).parents[1] / "docs"
COMMANDS_OPENING = """# Reference

Each command is also a Python function with the same options: `--gene-sets` is `gene_sets=`, and
`-o` is `output=`. A function takes a data frame wherever the command takes a table, a list for
`A,B`, and a dictionary for `NAME=VALUE`. An analysis returns a [`Result`](results.md), and raises
`alois.InputError` where the command exits with status 2.

The estimators follow scikit-learn, and `help()` gives their parameters: `alois.SparseFA`,
`alois.JointNMF`, `alois.NonSmoothNMF`, `alois.StableICA`, `alois.PeakVoteClassifier`,
`alois.EigenmatrixClassifier` and `alois.MultimodalGRU`.

For tab completion, put `eval "$(alois completion bash)"` in your shell's start-up file. `zsh` and
`fish` work too.
"""
TABLES_OPENING = """# Tables

These are all the tables that a [result](results.md) can hold. A run makes those that its inputs and
options call for, and a table may lack some of its columns. A name in capitals stands for names that
come from your data: `MODULE` is one column for each module. `tables.xlsx` gives the same meanings.

A column's role decides what [the page](results.md#privacy) may show of it. The files in `tables/`
and the workbook hold everything.
"""
PRIVATE_EXCEPTIONS = """\
The page's cohort table is not `cohort`: it is rebuilt from `cohort_statistics`, without small
groups and counts. Of the names in `dropped`, the page gives those of features and columns.
"""
ROLES = {
    Role.ID: ("A person, sample or spectrum", "Left out"),
    Role.MEASUREMENT: ("A number that belongs to one person", "May be plotted, without a name"),
    Role.LEVEL: ("A value of a column of the sample table", "Numbered if rare or possibly a donor"),
    Role.CONTRAST: ("Text that names such values", "Worded with their numbers, if they have any"),
    Role.BATCH: ("A batch", "Numbered if the batch is small"),
    Role.PRIVATE: ("Anything else that may identify someone", "Left out, except as said below"),
    Role.COVARIATE: ("The name of a column of the sample table", "Shown"),
    Role.NAME: ("A module, view, feature, class or model, or alois's own words", "Shown"),
    Role.COUNT: ("A number of things, or a position among them", "Shown"),
    Role.ESTIMATE: ("A statistic, p-value or setting", "Shown"),
}


def reference():
    """The text of docs/reference.md."""
    root = click.Context(cli, info_name="alois", **cli.context_settings)
    sections = [COMMANDS_OPENING]
    for name in cli.list_commands(root):
        command = cli.get_command(root, name)
        context = click.Context(command, root, name, terminal_width=100)
        sections.append(f"## alois {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


def tables():
    """The text of docs/tables.md: first the tables that analyses share, then each one's own."""
    declarations = {}  # by the table's name, and then by analysis
    for analysis in ANALYSES:
        for table in schema_of(analysis).tables:
            declarations.setdefault(table.name, {})[analysis] = table
    groups = {}  # by the analyses that have the table
    for by_analysis in declarations.values():
        # Tables of one name and meaning are one table, though an analysis may add columns to it.
        for meaning in dict.fromkeys(table.meaning for table in by_analysis.values()):
            alike = {name: table for name, table in by_analysis.items() if table.meaning == meaning}
            groups.setdefault(tuple(alike), []).append(alike)
    order = sorted(groups, key=lambda names: (-len(names), list(ANALYSES).index(names[0])))
    titles = {
        names: "Every analysis" if len(names) == len(ANALYSES) else list_text(names).capitalize()
        for names in order
    }
    roles = [(role.value, *ROLES[role]) for role in sorted(Role, key=list(ROLES).index)]
    index = [
        (link(titles[names]), ", ".join(f"`{alike[names[0]].name}`" for alike in groups[names]))
        for names in order
    ]
    parts = [
        TABLES_OPENING,
        markdown_table(("Role", "What the column holds", "On the page"), roles),
        PRIVATE_EXCEPTIONS,
        markdown_table(("Made by", "Tables"), index),
    ]
    for names in order:
        parts += [f"## {titles[names]}\n", *map(table_section, groups[names])]
    return "\n".join(parts)


def table_section(by_analysis):
    """One table's heading, meaning and columns. A column that only some analyses have says so."""
    table, owners = next(iter(by_analysis.values())), {}
    for analysis, declared in by_analysis.items():
        for column in declared.columns:
            owners.setdefault(column, []).append(analysis)
    for analysis, declared in by_analysis.items():
        if declared.further:
            owners.setdefault(declared.further, []).append(analysis)
    rows = [
        (
            f"`{column.name}`",
            column.role.value,
            column.meaning + f" In {list_text(names)}." * (len(names) < len(by_analysis)),
        )
        for column, names in owners.items()
    ]
    text = table.meaning + " `model/` holds a copy." * table.saved_with_model
    if table.people:
        text += f" The page leaves it out for under {MIN_SUMMARISED} people."
    columns = markdown_table(("Column", "Role", "Meaning"), rows)
    return f"### `{table.name}`\n\n{textwrap.fill(text, 100, break_on_hyphens=False)}\n\n{columns}"


def markdown_table(headings, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, *rows)]
    first, *rest = (f"| {line} |\n" for line in lines)
    return "".join([first, "|---" * len(headings) + "|\n", *rest])


def link(title):
    return f"[{title}](#{title.lower().replace(',', '').replace(' ', '-')})"


PAGES = {"reference.md": reference, "tables.md": tables}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write(), "utf-8")
