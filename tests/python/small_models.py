"""Small ONNX models, and ways to watch the package at work."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import onnx
from harness import HANG_SECONDS, TENON
from onnx import helper, numpy_helper

PAIR = """(float[N, 3] a, float[N, 3] b) => (float[N, 3] sum, float[N, 3] less) {
    sum = Add(a, b)
    less = Sub(a, b) }"""
NEGATE = "(float[N, 3] x) => (float[N, 3] y) { y = Neg(x) }"
UNSUPPORTED = "(float[2] x) => (float[2] y) { y = Frobnicate(x) }"


def parsed(graph, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> net {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def product(weights):
    rows, columns = weights.shape
    return parsed(f"(float[N, {rows}] x) => (float[N, {columns}] y) {{ y = MatMul(x, w) }}", w=weights)


def cast(source, target):
    graph = helper.make_graph(
        [helper.make_node("Cast", ["x"], ["y"], to=target)],
        "cast",
        [helper.make_tensor_value_info("x", source, ["N"])],
        [helper.make_tensor_value_info("y", target, ["N"])],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)])


def classifier(last="y = Identity(scores)", batch="N"):
    """Sorts 3x8x8 images into ten classes."""
    return parsed(
        f"""(float[{batch}, 3, 8, 8] image) => (float[{batch}, 10] y) {{
            [conv] c = Conv(image, filters)
            r = Relu(c)
            f = Flatten(r)
            [dense] scores = Gemm<transB = 1>(f, w)
            {last} }}""",
        filters=noise(8, 3, 3, 3, seed=1) / 5,
        w=noise(10, 288, seed=2) / 17,
    )


def written(model, path, **options):
    onnx.save(model, path, **options)
    return path


def stand_in(folder, monkeypatch, script):
    """Has the package start a shell script in place of the program, which is `$real` there."""
    path = folder / "stand-in"
    path.write_text(f"#!/bin/sh\nreal='{TENON}'\ncd '{folder}'\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setenv("TENON", str(path))
    return path


def python_command(script, *arguments):
    return [sys.executable, "-c", textwrap.dedent(script), *map(os.fspath, arguments)]


def in_new_process(script, *arguments):
    """Requires a clean exit, and returns what the script printed."""
    command = python_command(script, *arguments)
    finished = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout
