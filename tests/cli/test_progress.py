import pytest

from alois.cli.progress import progress_bars
from alois.core.parallel.runner import Runner


@pytest.fixture
def wait(monkeypatch):
    """Moves a clock of our own."""
    now = [1000.0]
    monkeypatch.setattr("alois.cli.progress.time.monotonic", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


def test_a_log_says_how_long_the_whole_run_has_left(wait, capsys):
    with progress_bars() as progress:
        runner = Runner(progress=progress)
        runner.expect({"First": 1, "Second": 4, "Third": 5})
        with runner.step("First"):
            wait(60)
        runner.map("Second step", wait, [120, 120])
        with runner.step("Unforeseen"), runner.step("Third"):
            wait(300)
    assert capsys.readouterr().err.splitlines() == [
        "First",
        "Second step (about 9 min left)",
        "Second step (1 of 2 are done; about 7 min left)",
        "Unforeseen (about 5 min left)",
        "Third (about 5 min left)",
    ]


def test_without_a_plan_a_long_step_gives_its_own_estimate_and_a_short_one_none(wait, capsys):
    with progress_bars() as progress:
        Runner(progress=progress).map("Short", wait, [1, 1, 1])
        Runner(progress=progress).map("Long", wait, [60, 60, 60])
    assert capsys.readouterr().err.splitlines() == [
        "Short",
        "Long",
        "Long (1 of 3 are done; about 2 min left)",
        "Long (2 of 3 are done; about 1 min left)",
    ]
