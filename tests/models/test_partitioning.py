"""What the NVDLA declines runs on the CPU, and the user is told."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT, TENON, refusal, tenon, tenon_json
from offloaded import FP16, INT8, SHAPE, assert_near, conv, node, noise, peer_outputs, sandwich, write_model

from runtime import loaded


def executors(model, *options):
    """Compiles, verifies and compares with ONNX Runtime. Gives each partition's executor."""
    artefact, folder = model.with_suffix(".so"), model.parent
    tenon("compile", model, "-o", artefact, *FP16, *options)
    tenon("verify", artefact, "--model", model, "--input", folder / "x.npy")
    tenon("run", artefact, "--input", folder / "x.npy", "--output-dir", folder)
    for number, expected in enumerate(peer_outputs(model, noise(SHAPE))):
        assert_near(np.load(folder / f"output_{number}.npy"), expected, 4e-3)
    return [
        partition["executor"] for partition in tenon_json("inspect", artefact)["compilation"]["partitions"]
    ]


def test_the_user_is_told_which_nodes_and_why(tmp_path):
    model = sandwich(tmp_path)
    assert executors(model) == ["nvdla", "cpu", "nvdla", "cpu"]
    placement = tenon_json("compile", model, "-o", tmp_path / "model.so", *FP16)["placement"]
    assert [fallback["nodes"] for fallback in placement["fallbacks"]] == [["sine"], ["cosine"]]
    assert (placement["nodes_on_target"], placement["nodes_on_cpu"]) == (2, 2)
    told = f"node 'sine': {placement['fallbacks'][0]['reason']}"
    assert "sin" in placement["fallbacks"][0]["reason"]
    assert told in tenon("compile", model, "-o", tmp_path / "model.so", *FP16).stdout
    assert told in tenon("run", model, "--input", tmp_path / "x.npy", *FP16).stderr
    assert told in tenon("inspect", tmp_path / "model.so").stdout
    assert tenon_json("inspect", model)["declined"]["nvdla"][0] == told
    tenon("verify", model, *INT8)


@pytest.mark.parametrize("output", [("model.nvdla",), ("model.so", "--no-fallback")])
def test_without_the_cpu_every_such_node_is_listed(tmp_path, output):
    message = refusal("compile", sandwich(tmp_path), *FP16, "-o", tmp_path / output[0], *output[1:])
    assert re.findall(r"node '(\w+)'", message) == ["sine", "cosine"]
    assert not (tmp_path / output[0]).exists()


def test_a_path_round_a_declined_node_makes_no_cycle(tmp_path):
    nodes = [conv("x", "a"), node("Sin", "a", "b"), conv("x", "c"), node("Sum", "a b c", "y")]
    assert executors(write_model(tmp_path, nodes)) == ["nvdla", "cpu", "nvdla"]


def test_independent_branches_share_partitions(tmp_path):
    nodes = [conv("x", "a"), node("Sin", "x", "b"), conv("b", "c"), node("Cos", "x", "d"), conv("d", "e")]
    assert executors(write_model(tmp_path, [*nodes, node("Sum", "a c e", "y")])) == ["cpu", "nvdla"]


def test_outputs_may_be_inputs_constants_repeats_or_read_again(tmp_path):
    nodes = [conv("x", "a"), node("Identity", "a", "b"), node("Identity", "x", "c"), node("Neg", "w", "d")]
    model = write_model(tmp_path, [*nodes, node("Sin", "a", "e")], list("abcde"))
    assert executors(model) == ["nvdla", "cpu"]


def test_shapes_from_the_data_stay_in_one_partition(tmp_path):
    nodes = [node("Greater", "x zero", "mask"), node("NonZero", "mask", "places"), conv("x", "a")]
    model = write_model(tmp_path, nodes, ["places", "a"], zero=np.float32(0))
    assert executors(model) == ["nvdla", "cpu"]


def test_large_weights_may_serve_both_sides(tmp_path):
    nodes = [node("Conv", "x w", "a", pads=[0, 0, 5, 5]), node("Sin", "x", "b")]
    nodes += [node("Conv", "b w", "c", strides=[9, 9]), node("Relu", "c", "d"), node("Cos", "d", "e")]
    model = write_model(tmp_path, nodes, ["a", "e"], w=noise((256, 8, 6, 6)) / 30)
    assert executors(model) == ["cpu", "nvdla", "cpu"]


def test_a_lone_reshape_stays_on_the_cpu(tmp_path):
    nodes = [node("Sin", "x", "a"), node("Flatten", "a", "b"), node("Cos", "b", "c")]
    assert executors(write_model(tmp_path, nodes)) == ["cpu"]


def test_an_open_batch_is_one_and_other_open_axes_fall_back(tmp_path):
    model = write_model(tmp_path, [conv("x", "a")], shape=("N", *SHAPE[1:]))
    assert tenon_json("compile", model, *FP16, "-o", tmp_path / "a.nvdla")["inputs"][0]["shape"] == list(
        SHAPE
    )
    model = write_model(tmp_path, [conv("x", "a")], shape=("N", 8, "H", "W"))
    assert executors(model) == ["cpu"]
    assert executors(model, "--shape", "1x8x6x6") == ["nvdla"]


def test_the_c_runtime_loads_the_simulator_from_beside_it(tmp_path):
    model, artefact = sandwich(tmp_path), tmp_path / "model.so"
    tenon("compile", model, "-o", artefact, *FP16)
    tenon("run", artefact, "--input", tmp_path / "x.npy", "--output-dir", tmp_path)
    with loaded(artefact) as run:
        np.testing.assert_array_equal(run([noise(SHAPE)])[0], np.load(tmp_path / "output_0.npy"))
    libraries = TENON.parents[1] / "lib"
    assert b"libLLVM" not in (libraries / "libtenon_nvdla.so").read_bytes()

    (tmp_path / "lib").mkdir()
    shutil.copy(libraries / "libtenon_runtime.so", tmp_path / "lib")
    script = (
        "import pathlib, runtime; runtime.TENON = pathlib.Path(sys.argv[1]);"
        "runtime.loaded(pathlib.Path(sys.argv[2])).__enter__()"
    )
    alone = subprocess.run(
        [
            sys.executable,
            "-c",
            f"import sys; sys.path.append({str(ROOT)!r}); {script}",
            tmp_path / "bin/tenon",
            artefact,
        ],
        cwd=ROOT / "tests/models",
        env={"TENON": str(TENON)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "put libtenon_nvdla.so beside the runtime" in alone.stderr


def test_a_cut_artefact_does_not_run_as_its_first_loadable(tmp_path):
    artefact = tmp_path / "model.so"
    tenon("compile", sandwich(tmp_path), "-o", artefact, *FP16)
    artefact.write_bytes(artefact.read_bytes()[:-100])
    assert "cut short" in refusal("run", artefact, "--input", tmp_path / "x.npy")


def test_int8_declines_a_product_that_no_table_has_a_range_for(tmp_path):
    nodes = [node("Flatten", "x", "a", axis=3), node("Gemm", "a w a", "b"), node("Relu", "b", "c")]
    model = write_model(tmp_path, nodes, w=noise((6, 6)))
    assert ["b"] in [entry["nodes"] for entry in tenon_json("verify", model, *INT8)["placement"]["fallbacks"]]


def test_an_empty_tensor_stays_on_the_cpu(tmp_path):
    nodes = [node("Sin", "x", "a"), node("Slice", "a zero zero one", "b"), node("Concat", "a b", "c", axis=1)]
    assert executors(write_model(tmp_path, nodes, zero=[0], one=[1])) == ["cpu"]


def test_a_declined_neighbour_does_not_take_a_layer_with_it(tmp_path):
    nodes = [node("ConvTranspose", "x w", "a", strides=[3, 3]), node("Expand", "a batch", "b")]
    declined = tenon_json("inspect", write_model(tmp_path, nodes, batch=[8000, 1, 1, 1]))["declined"]
    assert [line.split(":")[0] for line in declined["nvdla"]] == ["node 'b'"]


def test_a_global_pool_stays_one_after_a_transpose(tmp_path):
    nodes = [node("Transpose", "x", "a", perm=[0, 3, 2, 1]), node("GlobalMaxPool", "a", "b")]
    assert executors(write_model(tmp_path, nodes)) == ["nvdla"]


def test_a_node_keeps_its_range_when_another_computes_the_same_inside(tmp_path):
    nodes = [node("HardSigmoid", "x", "a", alpha=3.0), node("Mul", "x three", "b")]
    report = tenon_json("verify", write_model(tmp_path, nodes, ["a", "b"], three=np.float32(3)), *INT8)
    assert report["outputs"][1]["from_exact"]["rms_relative_error"] < 0.02
