"""A model compiled in one way, with its inputs and the outputs that they should give."""

import json
import tarfile
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .judging import difference

Arrays = list[NDArray[Any]]


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def facts(self) -> dict[str, Any]:
        result: dict[str, Any] = json.loads((self.folder / "case.json").read_text())
        return result

    def arrays(self, role: str, run: int) -> Arrays:
        paths = (self.folder / f"{role}_{run}_{number}.npy" for number in count())
        return [np.load(path) for path in takewhile(Path.exists, paths)]

    def runs(self) -> list[tuple[Arrays, Arrays]]:
        """The inputs and outputs of each. With a `batch`, the recorded runs are samples that fill one."""
        stored = [
            (self.arrays("input", run), self.arrays("output", run)) for run in range(self.facts["runs"])
        ]
        if "batch" not in self.facts:
            return stored
        # In an order with no period, so that a sample in the wrong place shows.
        order = np.random.default_rng(0).integers(len(stored), size=self.facts["batch"])
        inputs, outputs = (
            [np.concatenate(samples) for samples in zip(*(stored[run][side] for run in order), strict=True)]
            for side in (0, 1)
        )
        return [(inputs, outputs)]

    def fault_in(self, actual: Arrays, expected: Arrays) -> str | None:
        for number, (got, wanted, limit) in enumerate(
            zip(actual, expected, self.facts["limits"], strict=True)
        ):
            if reason := difference(got, wanted, limit):
                return f"output {number}: {reason}"
        return None


def unpack_cases(bundle: Path, folder: Path) -> None:
    with tarfile.open(bundle / "cases.tar.xz") as archive:
        # Filters came with Python 3.11.4, and Debian 12 has 3.11.2.
        if hasattr(tarfile, "data_filter"):
            archive.extraction_filter = tarfile.data_filter
        archive.extractall(folder)
