import inspect
import os
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses import ANALYSES
from alois.analyses.modules.options import ModulesOptions
from alois.cli.main import cli
from alois.core.analysis import Lazy

HEAVY = {"numpy", "pandas", "scipy", "sklearn", "numba", "jax", "matplotlib", "joblib", "rich"}


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments],
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | variables,
    )


@pytest.mark.parametrize("arguments", [["--help"], ["modules", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    done = python("-X", "importtime", "-m", "alois", *arguments)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "Usage: alois" in done.stdout
    assert "click" in imported
    assert not imported & HEAVY


@pytest.mark.parametrize("name", [*ANALYSES, "apply", "check", "demo"])
def test_a_command_and_its_function_take_the_same_options(name):
    parameters = cli.get_command(click.Context(cli), name).params
    function = getattr(alois, name)
    assert {parameter.name for parameter in parameters} == set(
        inspect.signature(function).parameters
    )
    shown = [parameter for parameter in parameters if not getattr(parameter, "hidden", False)]
    assert all(f"\n{parameter.name}\n" in function.__doc__ for parameter in shown)


def test_typed_flags_and_python_values_mean_the_same():
    typed = ModulesOptions(
        ("a=x.csv", "b.tsv.gz"), rank="7", adjust="age, sex", subset=("dx=AD,MCI",)
    )
    natural = ModulesOptions(
        {"a": "x.csv", "b": "b.tsv.gz"}, rank=7, adjust=["age", "sex"], subset={"dx": ["AD", "MCI"]}
    )
    assert typed == natural


def test_settings_name_files_without_their_folders(tmp_path):
    assert ModulesOptions({"a": tmp_path / "x.csv"}).settings()["view"] == {"a": "x.csv"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("alois mod", "modules"),
        ("alois modules --adj", "--adjust"),
        ("alois modules --preset p", "paper"),
    ],
)
def test_the_shell_completes_commands_flags_and_choices(typed, offered):
    asked = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert python("-m", "alois", _ALOIS_COMPLETE="bash_complete", **asked).stdout.split() == [
        f"plain,{offered}"
    ]


def test_the_completion_script_and_type_hints_ship(command):
    assert "_ALOIS_COMPLETE" in command("completion", "zsh")[1]
    assert (files("alois") / "py.typed").is_file()


@pytest.mark.parametrize("name", ANALYSES)
def test_all_that_an_analysis_declares_exists(name):
    declared = ANALYSES[name]
    assert all(part.load() for part in vars(declared).values() if isinstance(part, Lazy))
    assert set(declared.checked.split()) <= set(inspect.signature(declared.options).parameters)


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("modules", ["--view", "mri=mri.csv", "--group", "dx"]),
        ("signatures", ["new.csv", "--join", "new.csv"]),
        ("staging", ["new.csv", "--min-maf", "0.1"]),
        ("progression", ["new.csv", "--samples", "new.csv"]),
    ],
)
def test_apply_refuses_another_analysis_option(name, extra, command, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1] / "fixtures" / "format_1" / name)
    status, printed = command("apply", "result", *extra, "-o", tmp_path / "out")
    assert status == 2
    assert f"A {name} model takes no {extra[-2]}." in printed


def test_help_leads_with_ten_options_and_puts_the_papers_last(command):
    printed = command("modules", "--help")[1]
    main, rest = printed.split("Main options:")[1].split("More options:")
    assert len(re.findall(r"^  -", main, re.M)) <= 10 and "--view" in main
    assert "--experiments" in rest.split("To reproduce the published method:")[1]


def test_the_findings_are_printed_without_a_report(command, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((40, 8)) + rng.standard_normal((40, 1)))
    table.add_prefix("x").rename("P{}".format).to_csv(tmp_path / "a.csv")
    line = ["modules", f"--view={tmp_path / 'a.csv'}", "--rank=1", "--restarts=1"]
    status, printed = command(*line, "--no-report", "-o", tmp_path / "out")
    assert status == 0 and alois.load(tmp_path / "out").findings[0] in printed
