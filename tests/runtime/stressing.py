"""Models for the programs of stress/, and starting those."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import BUILD, HANG_SECONDS, tenon
from onnx import numpy_helper

PROGRAMS = BUILD / "tests/runtime"

LAYERS = """(float[{rows}, 160] x) => (float[{rows}, 160] y) {{
  a = MatMul(x, w) b = Relu(a) c = MatMul(b, v) y = Softmax(c)
}}"""
CONVOLUTIONS = """(float[1, 16, 8, 8] x) => (float[1, 16, 8, 8] y) {
  a = Conv <pads = [1, 1, 1, 1]> (x, filters) b = Relu(a) c = Softmax <axis = 1> (b)
  y = Conv <pads = [1, 1, 1, 1]> (c, filters)
}"""
# A loop whose body branches, and then a size that depends on the data.
CONTROL = """(float[N, 160] x) => (float[N, 160] y, float[3, N, 160] steps, int64[2, ?] places) {
  y, steps = Loop(three, "", x) <body = step (int64 i, bool going, float[N, 160] state)
      => (bool still, float[N, 160] next, float[N, 160] kept) {
    still = Identity(going) total = ReduceSum <keepdims = 0> (state) positive = Greater(total, zero)
    next = If(positive) <
      then_branch = first () => (float[N, 160] a) { p = MatMul(state, w) a = Tanh(p) },
      else_branch = second () => (float[N, 160] b) { q = MatMul(state, w) b = Sin(q) }>
    kept = Identity(next)
  }>
  high = Greater(y, zero) places = NonZero(high)
}"""
CONTAINERS = """(seq(float[N, 160]) items, optional(float[N, 160]) maybe, float[N, 160] x)
    => (seq(float[?, 160]) more, float[N, 160] z) {
  y = MatMul(x, w) more = SequenceInsert(items, y) held = OptionalGetElement(maybe) z = Relu(held)
}"""
MODELS = {
    "static": (LAYERS.format(rows=8), []),
    "dynamic": (LAYERS.format(rows="N"), []),
    "control": (CONTROL, []),
    "containers": (CONTAINERS, []),
    "plugin": (LAYERS.format(rows=8), ["--target", BUILD / "lib/libdense.so"]),
    "nvdla": (CONVOLUTIONS, ["--target=nvdla"]),
}


def parsed(graph: str) -> onnx.ModelProto:
    """The graph may use the constants below."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> net {graph}')
    random = np.random.default_rng(0)
    shapes = {"w": (160, 160), "v": (160, 160), "filters": (16, 16, 3, 3)}
    constants = {key: random.standard_normal(shape, np.float32) / 8 for key, shape in shapes.items()}
    constants |= {"three": np.array(3), "zero": np.array(0, np.float32)}
    model.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in constants.items())
    return model


def compiled(name: str, folder: Path) -> Path:
    graph, options = MODELS[name]
    onnx.save(parsed(graph), folder / f"{name}.onnx")
    tenon("compile", folder / f"{name}.onnx", "-o", folder / f"{name}.so", *options)
    return folder / f"{name}.so"


def stress(build: str, scenario: str, artefact: Path | str, count: int, launcher=()) -> dict[str, int]:
    """Requires that the scenario passes with no sanitizer's report, and gives its figures."""
    program = PROGRAMS / f"stress-{build}"
    if build != "plain" and not program.exists():
        pytest.skip("needs the sanitizers' libraries, from libclang-rt-22-dev")
    # ThreadSanitizer sees the simulator's copies of memory, but not its pool, which is not instrumented.
    has_simulator = Path(artefact).stem == "nvdla"
    settings = {
        "ASAN_OPTIONS": "detect_leaks=1",
        "TSAN_OPTIONS": f"halt_on_error=1:die_after_fork=0:ignore_noninstrumented_modules={has_simulator:d}",
        "LD_LIBRARY_PATH": str(BUILD / "lib"),
    }
    finished = subprocess.run(
        [*launcher, program, scenario, artefact, str(count)],
        capture_output=True,
        text=True,
        env=os.environ | settings,
        timeout=HANG_SECONDS,
        check=False,
    )
    assert (finished.returncode, finished.stderr) == (0, ""), finished.stderr
    return {name: int(value) for name, value in map(str.split, finished.stdout.splitlines())}
