import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

import alois.api.run
from alois.api.saved import schema_of
from alois.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Resolved before any test changes the working directory.
DATA = Path(os.environ["ALOIS_DATA"]).resolve() if os.environ.get("ALOIS_DATA") else None


def pytest_configure(config):
    """Parallel workers inherit these. They fill the cores already, so threads would only compete.

    Tests of threads name their `jobs`. The last two spare glibc from returning memory at once.
    """
    if getattr(config.option, "numprocesses", None):
        single = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"
        os.environ.update(dict.fromkeys(single, "1"))
        os.environ.update(MALLOC_TRIM_THRESHOLD_="500000000", MALLOC_MMAP_THRESHOLD_="32000000")


def pytest_collection_finish():
    """The libraries' millions of objects are no garbage, and need not be searched for any."""
    gc.freeze()
    gc.set_threshold(10_000, 10, 50)


@pytest.fixture(scope="session")
def data():
    """The folder of real public data."""
    if DATA is None or not DATA.is_dir():
        pytest.skip("ALOIS_DATA does not name the folder of real data")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def every_table_is_declared():
    """Whatever result a test makes, its schema must declare each table and column."""
    as_saved = alois.api.run.as_saved

    def checked(result):
        schema = schema_of(result.analysis)
        for name, table in result.tables.items():
            declared = schema.find(name)
            assert declared, f"{name} has no schema"
            described = zip(table, declared.describe(table.columns), strict=True)
            assert not [column for column, known in described if not known], name
        return as_saved(result)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alois.api.run, "as_saved", checked)
        yield


@pytest.fixture(scope="session", autouse=True)
def fewer_resamples():
    """The intervals of a small forecast would take longer than its fit."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alois.analyses.progression.accuracy.scoring.BOOTSTRAP_SAMPLES", 400)
        yield


@pytest.fixture
def command(capsys):
    """Run `alois ...` in this process, and return its exit status and all that it printed."""

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
