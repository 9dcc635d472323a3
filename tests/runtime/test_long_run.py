"""`make check-load`: many runs from eight threads give the same bits, with flat memory."""

from harness import FULL
from stressing import stress

RUNS = 1_000_000 if FULL else 16_000
LATE_PAGES_KILOBYTES = 256
"""A worker may first touch its stack and its scratch memory after the first tenth of the runs."""


def test_many_runs_give_the_same_bits_with_flat_memory(artefact_of):
    figures = stress("plain", "share-model", artefact_of("static"), RUNS)
    print("", *(f"{name.replace('_', ' ')}: {value:,}" for name, value in figures.items()), sep="\n")
    assert figures["shared_loops"] >= 2 * RUNS
    assert figures["allocations_once_warm"] == 0
    assert figures["most_kilobytes"] - figures["warm_kilobytes"] <= LATE_PAGES_KILOBYTES
