"""Generated code keeps to its buffers; see tests/guards/guards.h. tests/numerical checks that too."""

import json
import os
import platform
from pathlib import Path

import onnx
import pytest
from harness import FULL
from planted import run_planted
from stressing import MODELS, parsed

SEED = os.environ.get("TENON_TEST_SEED") or "0"
FLAGS = set(Path("/proc/cpuinfo").read_text().split())
LEVELS = {"x86-64-v2": {"sse4_2"}, "x86-64-v3": {"avx2", "fma"}, "x86-64-v4": {"avx512bw", "avx512vl"}}
CPUS = ["native", *(LEVELS if platform.machine() == "x86_64" else ["armv8-a"])]


@pytest.fixture(autouse=True)
def guards(monkeypatch):
    monkeypatch.setenv("TENON_GUARD_PAGES", "1")


@pytest.mark.parametrize("cpu", CPUS)
def test_drawn_layers(cpu):
    if not LEVELS.get(cpu, set()) <= FLAGS:
        pytest.skip(f"this processor cannot run code for {cpu}")
    # Each instruction set takes another part of the suite's sample, unless the run is full.
    part = [] if FULL else [f"--shard={CPUS.index(cpu) + 1}/{4 * len(CPUS)}"]
    options = [f"--cpu={cpu}", f"--seed={SEED}", "--jobs=1", "--json", *part]
    report = json.loads(run_planted("test", "--suite=numerical", *options, status=0).stdout)
    assert any(case["status"] == "passed" for case in report["cases"])


@pytest.mark.parametrize("name", ["control", "containers", "plugin"])
def test_control_flow_and_partitions(name, tmp_path):
    graph, options = MODELS[name]
    onnx.save(parsed(graph), tmp_path / "model.onnx")
    run_planted("bench", "--seconds=0", tmp_path / "model.onnx", *options, status=0)


RELU = "(float[N] x) => (float[N] y) { y = Relu(x) }"
# Only a temporary has a tail, and the arena has room after it.
TEMPORARY = """(float[N] x) => (float y) <int64 axis = {0}> {
  a = CumSum(x, axis) b = Relu(a) c = CumSum(b, axis) y = ReduceMax <keepdims = 0> (c)
}"""
CONVOLUTION = "(float[1, 16, 24, 24] x) => (float[1, 16, 22, 22] y) { y = Conv(x, filters) }"
STRAYS = {
    "input": ("tail-load-unmasked", RELU, "step 0 strays past operand 0, at byte 4 of 4"),
    "output": ("tail-store-unmasked", RELU, "step 0 strays past its result, at byte 4 of 4"),
    "temporary": ("tail-load-unmasked", TEMPORARY, "step 1 strays past operand 0, at byte 4 of 4"),
    "scratch": ("scratch-too-short", CONVOLUTION, "strays past its scratch memory"),
}


@pytest.mark.parametrize("buffer", STRAYS)
def test_a_planted_overrun_is_caught(buffer, tmp_path):
    fault, graph, finding = STRAYS[buffer]
    onnx.save(parsed(graph), tmp_path / "model.onnx")
    command = ["verify", tmp_path / "model.onnx"]
    run_planted(*command, status=0)
    assert finding in run_planted(*command, fault=fault, status=1).stdout
