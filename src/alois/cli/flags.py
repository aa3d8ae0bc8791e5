"""Command-line parameters, made from an options class."""

from dataclasses import MISSING, Field, fields
from typing import Any

import click

from alois.core.options import Option, Options, flag


class GroupedCommand(click.Command):
    """A command whose help leads with the options that most people need."""

    def __init__(self, name: str, options_class: type[Options], **more: Any) -> None:
        super().__init__(name, **more)
        self._options = options_class

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the main options, then the rest, then those of a paper's experiments."""
        main, paper = self._options.MAIN_OPTIONS.split(), self._options.PAPER_OPTIONS.split()
        rows = {p.name: row for p in self.get_params(ctx) if (row := p.get_help_record(ctx))}
        groups = {
            "Main options": main,
            "More options" if main else "Options": [n for n in rows if n not in main + paper],
            "To reproduce the published method": paper,
        }
        for title, names in groups.items():
            if names:
                with formatter.section(title):
                    formatter.write_dl([rows[name] for name in names])


def parameters(options_class: type[Options]) -> list[click.Parameter]:
    """Arguments in their order, the class's own options, then those that it shares."""
    declared = [
        name for owner in options_class.__mro__ for name in vars(owner).get("__annotations__", ())
    ]
    ordered = sorted(
        fields(options_class), key=lambda f: declared.index(f.name) if f.kw_only else -1
    )
    return [_parameter(entry) for entry in ordered]


def describe_arguments(options_class: type[Options]) -> str:
    """The help of positional arguments, for the command's own, since Click gives them none."""
    specs = options_class.declared().values()
    return "".join(f"\n\n{spec.metavar}: {spec.help}" for spec in specs if spec.positional)


def _parameter(entry: Field[Any]) -> click.Parameter:
    spec: Option = entry.metadata["option"]
    required = entry.default is MISSING and entry.default_factory is MISSING
    # The types here serve shell completion. Values are checked by the options class.
    kind: click.ParamType = click.STRING
    if spec.choices:
        kind = click.Choice(spec.choices)
    elif spec.is_input or spec.metavar == "DIR":
        kind = click.Path(readable=False)
    if spec.positional:
        shown = spec.metavar if required else f"[{spec.metavar}]"
        return click.Argument(
            [entry.name],
            required=required,
            type=kind,
            metavar=shown,
            nargs=-1 if spec.repeat else 1,
        )
    names = [flag(entry.name), *filter(None, [spec.short])]
    if entry.default is False:
        return click.Option(names, is_flag=True, help=spec.help, hidden=not spec.help)
    text = spec.help + (" Repeatable." if spec.repeat else "")
    if entry.default not in (MISSING, None, ()):
        listed = entry.default if isinstance(entry.default, tuple) else [entry.default]
        text += f"  [default: {','.join(map(str, listed))}]"
    return click.Option(
        names,
        type=kind,
        metavar=spec.metavar,
        # Collected even when single, so that a second use is refused instead of winning silently.
        multiple=True,
        callback=None if spec.repeat else _only_once,
        required=required or (entry.name == "output" and entry.default is None and bool(spec.help)),
        help=text,
        hidden=not spec.help,
    )


def _only_once(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    if len(set(values)) > 1:
        raise click.UsageError(f"{parameter.opts[0]} is given more than once. Give it once.")
    return values[0] if values else None
