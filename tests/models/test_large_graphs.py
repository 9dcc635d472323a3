"""Long or wide graphs take paths of their own through the compiler. `make bench-scale` times them."""

import subprocess

import numpy as np
import onnx
import pytest
from harness import FULL, assert_agree, saved, tenon, tenon_json

from benchmarks import peer
from benchmarks.graph import END
from benchmarks.large_graphs import SHAPES, TOKENS, WIDTH, GrowingGraph

# A walk that recurses along 2,000 nodes overflows this, as one along 128,000 would the usual 8 MiB.
SMALL_STACK = ("prlimit", f"--stack={128 << 10}")
LONG = 2000


def assert_runs_right(graph, model, folder, *options):
    path = folder / "model.onnx"
    onnx.save(model, path)
    inputs = [saved(folder / f"{name}.npy", example) for name, example in graph.examples.items()]
    tenon("compile", path, "-o", folder / "model.so", *options, launcher=SMALL_STACK)
    tenon("run", folder / "model.so", "--input", *inputs, "--output-dir", folder)
    for number, expected in enumerate(peer.open_session(path).run(None, graph.examples)):
        assert_agree(np.load(folder / f"output_{number}.npy"), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_the_benchmark(shape, tmp_path):
    graph = GrowingGraph(1500 if FULL else 300)
    assert_runs_right(graph, SHAPES[shape](graph), tmp_path)


@pytest.mark.parametrize(("axis", "count"), [(0, 129), (1, 129), (1, 200), (0, 8300)])
def test_a_concatenation_of_many_pieces(axis, count, tmp_path):
    graph = GrowingGraph(0)
    x = graph.input(TOKENS, WIDTH)
    kinds = [graph.node("Mul", [x, graph.bias(WIDTH)]) for _ in range(min(count, 131))]
    pieces = [kinds[number % len(kinds)] for number in range(count)]
    assert_runs_right(graph, graph.giving(graph.node("Concat", pieces, axis=axis)), tmp_path)


@pytest.mark.parametrize("step", [1, 3, -1])
def test_vectors_that_span_the_pieces_of_a_concatenation(step, tmp_path):
    graph = GrowingGraph(0)
    pieces = [graph.input(3, width) for width in graph.random.integers(0, 40, 21)]
    ends = (0, END) if step > 0 else (-1, -END)
    joined = graph.slice(graph.node("Concat", pieces, axis=1), 1, *ends, step)
    assert_runs_right(graph, graph.giving(joined), tmp_path)


def test_a_convolution_followed_by_many_scales(tmp_path):
    graph = GrowingGraph(200)
    x = graph.node("Conv", [graph.input(1, 4, 5, 5), graph.weights((4, 4, 1, 1), 1)])
    while graph.lacks():
        x = graph.node("Mul", [x, graph.parameter(graph.random.uniform(0.95, 1.05, (4, 1, 1)))])
    assert_runs_right(graph, graph.giving(x), tmp_path)


def test_more_branches_than_one_function_calls(tmp_path):
    graph = GrowingGraph(1200)
    assert_runs_right(graph, SHAPES["branches"](graph), tmp_path)


@pytest.mark.parametrize("shape", ["chain", "branches"])
def test_a_graph_that_is_copied_to_lie_close_together(shape, tmp_path):
    graph = GrowingGraph(8000)
    assert_runs_right(graph, SHAPES[shape](graph), tmp_path)


def functions_of(artefact, *options):
    lines = subprocess.check_output(["readelf", "--wide", *options, artefact], text=True).splitlines()
    return [line for line in lines if " FUNC " in line and " UND " not in line]


def test_code_that_is_compiled_in_pieces_exports_only_its_entry_points(tmp_path):
    graph = GrowingGraph(0)
    outputs = [graph.dense(graph.input(TOKENS + rows, WIDTH)) for rows in range(150)]
    assert_runs_right(graph, graph.giving(*outputs), tmp_path)
    artefact = tmp_path / "model.so"
    assert any(" HIDDEN " in line for line in functions_of(artefact, "--syms")), "it took only one piece"
    exported = {line.split()[-1] for line in functions_of(artefact, "--dyn-syms")}
    assert exported == {"tenon_main", "tenon_arena_bytes", "tenon_scratch_bytes"}


def test_thousands_of_tensors_alive_together(tmp_path):
    graph = GrowingGraph(0)
    results = [graph.input(1, 4)]
    turn = graph.parameter(np.linalg.qr(graph.random.standard_normal((4, 4)))[0])
    for _ in range(LONG):
        results.append(graph.node("MatMul", [results[-1], turn]))
    model = graph.giving(graph.node("Sum", results[::-1]))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    assert_runs_right(graph, model, tmp_path)


@pytest.fixture(scope="module")
def long_chain(tmp_path_factory):
    graph = GrowingGraph(LONG)
    x = graph.input(1, 4, 2, 2)
    while graph.lacks():
        x = graph.node("Conv", [x, graph.parameter(np.eye(4).reshape(4, 4, 1, 1)[::-1])])
        for _ in range(5):
            x = graph.node("Relu", [graph.node("Add", [x, graph.bias(4, 1, 1)])])
    path = tmp_path_factory.mktemp("chain") / "chain.onnx"
    onnx.save(graph.giving(x), path)
    return path


@pytest.mark.parametrize(
    "command",
    [
        "inspect",
        "run --target reference",
        "verify",
        "compile --emit onnx -o OUT.onnx",
        "compile --emit hpvm-c -o OUT",
        "compile --target cuda --emit cuda -o OUT.cu",
        "compile --target nvdla -o OUT.so",
    ],
)
def test_no_command_recurses_along_a_chain(command, long_chain, tmp_path):
    name, *options = [word.replace("OUT", str(tmp_path / "out")) for word in command.split()]
    if name == "run":
        options += ["--input", saved(tmp_path / "x.npy", peer.seeded_input((1, 4, 2, 2)))]
    tenon_json(name, long_chain, *options, launcher=SMALL_STACK)
