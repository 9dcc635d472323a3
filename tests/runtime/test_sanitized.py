"""Threads, reloading, forks and failed allocations, with the runtime built under each sanitizer."""

import pytest
from harness import FULL
from stressing import MODELS, stress

SCALE = 5 if FULL else 1
each_model = pytest.mark.parametrize("name", MODELS)
each_sanitizer = pytest.mark.parametrize("build", ["tsan", "asan"])


@each_sanitizer
@each_model
def test_eight_threads_share_one_model(artefact_of, name, build):
    figures = stress(build, "share-model", artefact_of(name), 320 * SCALE)
    assert figures["shared_loops"] > 0 or name in ("plugin", "nvdla")


@each_sanitizer
def test_pools_order_their_loops_and_share_the_callers_rounding(build):
    assert stress(build, "pools", "", 1000 * SCALE)["tasks_of_workers"] > 0


def test_a_context_refuses_a_second_call_at_once(artefact_of):
    assert stress("tsan", "share-context", artefact_of("static"), 4)["refusals"] > 0


@each_sanitizer
@pytest.mark.parametrize("name", ["dynamic", "plugin", "nvdla"])
def test_loading_in_a_loop_and_from_many_threads_leaves_nothing(artefact_of, name, build):
    stress(build, "reload", artefact_of(name), 10 * SCALE)


@pytest.mark.parametrize("build", ["plain", "tsan", "asan"])
@pytest.mark.parametrize("name", ["control", "plugin", "nvdla"])
def test_a_child_works_while_other_threads_ran_and_loaded(artefact_of, name, build):
    stress(build, "fork", artefact_of(name), (12 if build == "plain" else 2) * SCALE)


@each_model
def test_each_allocation_fails_in_turn(artefact_of, name):
    figures = stress("asan", "starve", artefact_of(name), 1)
    assert figures["errors"] > figures["requests"] // 2 > 20


@pytest.mark.parametrize("name", ["control", "plugin"])
def test_memory_runs_out_for_good_at_each_allocation(artefact_of, name):
    assert stress("asan", "starve", artefact_of(name), 1 << 40)["errors"] > 40
