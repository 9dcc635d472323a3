"""`tenon verify --reduce`: each judge, shapes, subgraphs, and the folder that it writes to."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from harness import refusal, saved, tenon, tenon_json
from planted import CULPRIT, FAULTS, OPEN_SHAPE, SHAPE, Net, declare, replay, residual, run_planted

BY_NAME = {fault.name: fault for fault in FAULTS}
DROPPED_BIAS = BY_NAME["dropped-bias"]


def reduce(model, folder, *options, fault=DROPPED_BIAS.setting):
    """Requires that the replay command fails with the fault only, and returns it with the reduced graph."""
    finished = run_planted("verify", model, "--json", "--reduce", folder, *options, fault=fault, status=1)
    command = json.loads(finished.stdout)["reduction"]["replay"]
    replay(command, fault=fault, status=1)
    replay(command, status=0)
    return command, onnx.load(folder / "model.onnx").graph


def operators(graph):
    return [node.op_type for node in graph.node]


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def source(tmp_path):
    return DROPPED_BIAS.save_model(tmp_path / "model.onnx")


def right_answer(model, folder):
    """The options that give seeded inputs and the outputs that they should have."""
    image = saved(folder / "x.npy", np.random.default_rng(1).normal(size=SHAPE).astype(np.float32))
    tenon("run", model, "--input", image, "--output-dir", folder)
    return ["--input", image, "--expected", *sorted(folder.glob("output_*.npy"))]


def test_sizes_shrink_and_weights_stay_constant(source, tmp_path):
    _, graph = reduce(source, tmp_path / "case")
    assert operators(graph) == ["Conv"]
    assert [weights.dims for weights in graph.initializer] == [[1, 1, 1, 1], [1]]
    run_planted("test", tmp_path / "case", fault=DROPPED_BIAS.setting, status=1)


def test_the_replay_keeps_the_options_and_quotes_the_folder(source, tmp_path):
    command, _ = reduce(source, tmp_path / "it's $here", "-O1", "--threads", 3, "--tile-for", "sse")
    assert all(words in command for words in ["-O1", "--threads 3", "--tile-for sse"])


def test_an_artefact_is_reduced_through_its_source(source, tmp_path):
    run_planted("compile", source, "-o", tmp_path / "model.so", "-O1", fault=DROPPED_BIAS.setting, status=0)
    options = [tmp_path / "model.so", "--model", source, "--reduce", tmp_path / "case"]
    assert "does not come back" in refusal("verify", *options)
    command, graph = reduce(tmp_path / "model.so", tmp_path / "case", "--model", source)
    assert operators(graph) == ["Conv"]
    assert "-O1" in command


@pytest.mark.parametrize("fault", ["dropped-bias", "wrong-default"])
def test_expected_files_give_way_to_a_judge_of_parts(fault, tmp_path):
    model = BY_NAME[fault].save_model(tmp_path / "model.onnx")
    options = right_answer(model, tmp_path)
    command, graph = reduce(model, tmp_path / "case", *options, fault=BY_NAME[fault].setting)
    assert [node.name for node in graph.node] == [CULPRIT]
    assert ("--against onnxruntime" in command) == (fault == "wrong-default")


def test_wrong_expected_files_keep_the_nodes_of_their_output(tmp_path):
    net = Net()
    onnx.save(net.model(residual(net, "x"), net("Abs", net("Tanh", "x"))), tmp_path / "model.onnx")
    options = right_answer(tmp_path / "model.onnx", tmp_path)
    saved(options[-1], np.load(options[-1]) + 1)
    report = tenon_json("verify", tmp_path / "model.onnx", *options, "--reduce", tmp_path / "case", status=1)
    assert operators(onnx.load(tmp_path / "case/model.onnx").graph) == ["Tanh", "Abs"]
    replay(report["reduction"]["replay"], status=1)


def test_shapes_stay_symbolic_only_if_the_fault_needs_it(tmp_path):
    model = replace(DROPPED_BIAS, shape=OPEN_SHAPE).save_model(tmp_path / "model.onnx")
    command, _ = reduce(model, tmp_path / "fixed", "--dynamic")
    assert "--dynamic" not in command

    model = BY_NAME["symbolic-count-off-by-one"].save_model(model)
    command, graph = reduce(model, tmp_path / "symbolic", fault=BY_NAME["symbolic-count-off-by-one"].setting)
    assert "--dynamic" in command
    assert graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"


@pytest.mark.parametrize("control", ["If", "Loop"])
def test_a_node_is_lifted_out_of_a_subgraph_that_reads_outer_values(control, tmp_path):
    net = Net()
    outer = residual(net, "x")

    def layers(value):
        return net("Add", net("Tanh", net.conv(net("Mul", value, outer), name=CULPRIT)), outer)

    if control == "Loop":
        result = net.loop(["x"], lambda value: [layers(value)])
    else:
        result = net(
            "If",
            net("Greater", net("ReduceMax", "x", keepdims=0), 0.0),
            then_branch=net.subgraph([], lambda: [declare(layers("x"))]),
            else_branch=net.subgraph([], lambda: [declare(net("Neg", outer))]),
        )
    onnx.save(net.model(residual(net, result)), tmp_path / "model.onnx")
    _, graph = reduce(tmp_path / "model.onnx", tmp_path / "case")
    assert operators(graph) == ["Conv"]


def test_a_model_that_passes_writes_nothing(source, tmp_path):
    assert "reduction" not in tenon_json("verify", source, "--reduce", tmp_path / "case")
    assert not (tmp_path / "case").exists()


def test_only_an_unchanged_reduction_is_replaced(source, tmp_path):
    folder = tmp_path / "case"
    (folder / "test_data_set_0").mkdir(parents=True)
    for name in ["notes.txt", "test_data_set_0/notes.txt"]:
        (folder / name).write_text("mine")
    swapped = BY_NAME["fusion-swaps-operands"]
    reduce(swapped.save_model(tmp_path / "other.onnx"), folder, fault=swapped.setting)
    reduce(source, folder)
    tenon("test", folder)
    assert list(files_in(folder).values()).count(b"mine") == 2

    (folder / "data.json").write_text("{}")
    before = files_in(tmp_path)
    assert "would replace data.json" in refusal("verify", source, "--reduce", folder)
    assert "would replace model.onnx" in refusal("verify", source, "--reduce", tmp_path)
    assert "is not a folder" in refusal("verify", source, "--reduce", source)
    assert files_in(tmp_path) == before


def test_only_onnx_is_reduced(source, tmp_path):
    tenon("compile", source, "--target", "reference", "--emit", "ir", "-o", tmp_path / "model.mlir")
    assert "only an ONNX or Keras model" in refusal(
        "verify", tmp_path / "model.mlir", "--reduce", tmp_path / "case"
    )
