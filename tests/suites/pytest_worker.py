"""A pytest plug-in with which several processes share one list of tests.

They meet in the folder --exchange. A process claims the Nth test of selected.json by creating N.result, and
writes the result there, so a slow test holds up no other.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from tests.suites.results import Result


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--exchange", type=Path, help="the folder in which the workers meet")


def claims(items: dict[str, pytest.Item], exchange: Path) -> Iterator[tuple[pytest.Item, Path]]:
    for number, name in enumerate(json.loads((exchange / "selected.json").read_text(encoding="utf-8"))):
        path = exchange / f"{number}.result"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        yield items[name], path


def result_of(name: str, phases: list[pytest.TestReport]) -> Result:
    seconds = sum(phase.duration for phase in phases)
    for phase in phases:
        if phase.failed:
            return Result(
                name, "failed", f"{phase.longreprtext}\n{phase.capstdout}{phase.capstderr}", seconds
            )
    for phase in phases:
        if phase.skipped:
            reason = (
                phase.longrepr[2]
                if isinstance(phase.longrepr, tuple)
                else f"expected to fail: {phase.wasxfail}"
            )
            return Result(name, "skipped", reason.removeprefix("Skipped: "), seconds)
    return Result(name, "passed", seconds=seconds)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool | None:
    exchange: Path = session.config.getoption("exchange")
    items = {item.nodeid: item for item in session.items}
    if session.config.getoption("collectonly"):
        (exchange / "collected.json").write_text(json.dumps(list(items)), encoding="utf-8")
        return None
    # pytest needs the next test to know which fixtures to keep, so a worker holds one claim in hand.
    mine = claims(items, exchange)
    following = next(mine, None)
    while following:
        (item, path), following = following, next(mine, None)
        phases = runtestprotocol(item, nextitem=following[0] if following else None)
        path.write_text(json.dumps(asdict(result_of(item.nodeid, phases))), encoding="utf-8")
    return True
