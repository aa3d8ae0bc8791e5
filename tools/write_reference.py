"""Write docs/reference.md from the commands themselves."""

from pathlib import Path

import click

from alois.cli.main import cli

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
OPENING = """# Reference

Each command is also a Python function with the same options: `--gene-sets` is `gene_sets=`, and
`-o` is `output=`. A function takes a data frame wherever the command takes a table, a list for
`A,B`, and a dictionary for `NAME=VALUE`. An analysis returns a [`Result`](results.md), and raises
`alois.InputError` where the command exits with status 2.

The estimators follow scikit-learn, and `help()` gives their parameters: `alois.JointNMF`,
`alois.NonSmoothNMF`, `alois.StableICA`, `alois.PeakVoteClassifier`, `alois.EigenmatrixClassifier`
and `alois.MultimodalGRU`.

For tab completion, put `eval "$(alois completion bash)"` in your shell's start-up file. `zsh` and
`fish` work too.
"""


def reference():
    root = click.Context(cli, info_name="alois", **cli.context_settings)
    sections = [OPENING]
    for name in cli.list_commands(root):
        command = cli.get_command(root, name)
        context = click.Context(command, root, name, terminal_width=100)
        sections.append(f"## alois {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
