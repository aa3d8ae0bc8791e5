"""The `alois` command. Nothing heavy is imported until a command runs."""

import atexit
import gc
import inspect
import logging
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.shell_completion import get_completion_class

from alois import __version__
from alois.analyses import ANALYSES
from alois.api.shared_options import AnyApplyOptions, CheckOptions, DemoOptions
from alois.cli.flags import GroupedCommand, describe_arguments, parameters
from alois.core.analysis import Lazy
from alois.core.errors import InputError, NumericalError
from alois.core.options import Options
from alois.core.plurals import count_text
from alois.report.options import ReportOptions

FAULT = 1
BAD_INPUT = 2
INTERRUPTED = 130


def _analyse(fit: Lazy, options: Any) -> None:
    from alois.cli.progress import progress_bars

    if options.scheduler:  # Dask logs a traceback for each call that a lost scheduler leaves open
        logging.disable(logging.ERROR)
        click.get_current_context().call_on_close(lambda: logging.disable(logging.NOTSET))
    with progress_bars() as progress:
        progress("Starting", 0, 1)
        gc.disable()  # imports make a million objects, and no garbage
        from alois.api.run import run

        analyse = fit.load()
        gc.freeze()
        gc.enable()
        progress("Starting", 1, 1)
        result = run(analyse, options, progress)
    for note in result.notes:
        click.echo(f"Note: {note}", err=True)
    what, file = ("Tables", "tables") if options.no_report else ("Report", "report.html")
    click.echo("\n".join([*result.findings, f"{what}: {Path(options.output, file)}"]))


def _check(options: Any) -> None:
    from alois.api.check import inspect_inputs

    click.echo(str(inspect_inputs(options)))


def _demo(options: Any) -> None:
    from alois.api.demo import run_demo
    from alois.cli.progress import progress_bars

    with progress_bars() as progress:
        results = run_demo(options, progress)
    for analysis in results:
        page = "tables" if options.no_report else "report.html"
        click.echo(f"{analysis}: {Path(options.output, analysis, page)}")


def _report(options: Any) -> None:
    from alois.api.result import redraw

    with warnings.catch_warnings(record=True) as caught:
        written = redraw(options)
    for note in dict.fromkeys(str(warning.message) for warning in caught):
        click.echo(f"Note: {note}", err=True)
    if written:
        click.echo(f"For a paper: {count_text(len(written), 'file')}, such as {written[0]}")
    click.echo(f"Report: {options.folder / 'report.html'}")


_ACTIONS: dict[str, tuple[type[Options], Callable[[Any], None]]] = {
    "demo": (DemoOptions, _demo),
    **{name: (one.options, partial(_analyse, one.fit)) for name, one in ANALYSES.items()},
    "apply": (AnyApplyOptions, partial(_analyse, Lazy("alois.api.apply:analyse"))),
    "check": (CheckOptions, _check),
    "report": (ReportOptions, _report),
}


class _Commands(click.Group):
    """Builds each command from its options class, when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_ACTIONS, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _ACTIONS:
            return super().get_command(ctx, cmd_name)
        options_class, act = _ACTIONS[cmd_name]
        return GroupedCommand(
            cmd_name,
            options_class,
            params=parameters(options_class),
            callback=lambda **given: act(options_class(**given)),
            help=f"{inspect.getdoc(options_class)}{describe_arguments(options_class)}",
        )


@click.group(
    "alois",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def cli() -> None:
    """From an Alzheimer's cohort on disk to findings that can be defended in a paper."""


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the tab-completion script for a shell."""
    completer: Any = get_completion_class(shell)
    click.echo(completer(cli, {}, "alois", "_ALOIS_COMPLETE").source())


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and turn each expected error into a message and an exit status."""
    atexit.register(gc.freeze)  # no garbage is worth collecting on the way out
    try:
        cli.main(arguments, prog_name="alois", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (InputError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
    except NumericalError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(FAULT)
    except click.Abort:
        click.echo("Interrupted. The same command resumes from the finished pieces.", err=True)
        sys.exit(INTERRUPTED)
