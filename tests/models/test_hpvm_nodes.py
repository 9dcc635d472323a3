"""Random nested graphs, with barriers, edges and streams, agree with plain C."""

import os
import subprocess

import pytest
from harness import FULL, HANG_SECONDS, ROOT, tenon
from random_hpvm import Program

FIRST_SEED = 1000 * int(os.environ.get("TENON_TEST_SEED") or 0)
SEEDS = range(FIRST_SEED, FIRST_SEED + (80 if FULL else 12))

# More instances along x than an `int` can count, as one grid or as blocks. Some of them leave a mark.
VAST = """#include "nodes.h"
#define MARK(x) if ((x) % (1 << 30) == 5) data[(x) >> 30] = (int)(x)
static void alone(PORTS) { NODE; MARK(ID(SELF, x)); }
static void inBlock(PORTS) { NODE; long x = GLOBAL(long, x); MARK(x); }
GRAPH(flat, 1, alone, n * 1000)
GRAPH(block, 1, inBlock, 1000L)
GRAPH(blocks, 1, block, n)
int main(void) {
  int marks[8] = {0};
  __hpvm__init();
  LAUNCH(flat, marks, 2150000);
  LAUNCH(blocks, marks + 4, 2150000);
  for (int i = 0; i < 8; ++i)
    printf("%u ", marks[i]);
}
"""

# The host waits for the mark before it waits for the graph, so another thread must run that.
FORKING = """#include "nodes.h"
#include <sys/wait.h>
static void mark(PORTS) { NODE; if (ID(SELF, x) == 5) __atomic_store_n(data, 1, __ATOMIC_RELAXED); }
GRAPH(flat, 1, mark, n)
static void run_beside_the_host(void) {
  int marked = 0;
  arguments given = {&marked, sizeof marked, 1000000};
  void *graph = __hpvm__launch(0, flat, &given);
  while (!__atomic_load_n(&marked, __ATOMIC_RELAXED))
    usleep(1000);
  __hpvm__wait(graph);
}
int main(void) {
  int status = 0;
  __hpvm__init();
  run_beside_the_host();
  const int is_child = fork() == 0;
  alarm(is_child ? 60 : 0);
  run_beside_the_host();
  __hpvm__cleanup();
  if (!is_child && wait(&status) > 0)
    printf("%d", status);
}
"""


def output_of(source, folder, *flags, threads=3):
    (folder / "graph.c").write_text(source)
    tenon("cc", "-w", *flags, folder / "graph.c", "-o", folder / "graph")
    finished = subprocess.run(
        [folder / "graph"],
        capture_output=True,
        text=True,
        env={**os.environ, "TENON_NUM_THREADS": str(threads)},
        timeout=HANG_SECONDS,
        check=False,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_agrees_with_plain_c(seed, tmp_path):
    flags = [["-O3"], ["-O3"], ["-O2", "-g"], ["-O0"]][seed % 4]
    count, verdict = output_of(Program(seed).source(), tmp_path, *flags, threads=1 + seed % 3).split(
        maxsplit=1
    )
    assert verdict == "values agree\n"
    assert int(count) > 0


def test_a_missing_barrier_is_caught(tmp_path):
    source = Program(2).source().replace("#define BARRIER __hpvm__barrier", "#define BARRIER()")
    with pytest.raises(AssertionError, match="differ"):
        output_of(source, tmp_path, "-O0", threads=1)


@pytest.mark.skipif(not FULL, reason="takes seconds; set TENON_TEST_FULL=1")
def test_a_row_may_be_longer_than_an_int_can_count(tmp_path):
    marks = output_of(VAST, tmp_path, "-I", ROOT / "tests/passes/hpvm/lower/Inputs").split()
    assert list(map(int, marks)) == [5, 2**30 + 5, 2**31 + 5, 0] * 2


def test_a_forked_child_runs_graphs_on_threads_of_its_own(tmp_path):
    assert output_of(FORKING, tmp_path, "-I", ROOT / "tests/passes/hpvm/lower/Inputs") == "0"
