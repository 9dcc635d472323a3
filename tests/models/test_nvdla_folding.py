"""The commands on a model whose preprocessing is folded in."""

import numpy as np
import onnx
import pytest
from harness import refusal, saved, tenon, tenon_json
from offloaded import FP16, SHAPE, conv, node, noise, write_model

PIXELS = np.random.default_rng(0).integers(0, 256, (16, 3, 1, 1), np.uint8)
MEAN = np.array([200, 120, 40])


@pytest.fixture
def classifier(tmp_path):
    """Its class is the channel that is furthest above its mean."""
    model = write_model(tmp_path, [node("Flatten", "x", "scores")], shape=(1, 3, 1, 1))
    labels = (PIXELS[:, :, 0, 0] - MEAN).argmax(1)
    return (
        model,
        "--data",
        saved(tmp_path / "data.npy", PIXELS),
        "--labels",
        saved(tmp_path / "y.npy", labels),
    )


@pytest.mark.parametrize("white", [255, 1])
def test_eval_preprocesses_for_the_model_that_it_is_compared_with(classifier, tmp_path, white):
    model, *data = classifier
    folded = (*FP16, "--fold-mean", ",".join(map(str, MEAN * white / 255)), "--fold-std", white / 4)
    tenon("compile", model, *folded, "-o", tmp_path / "x.nvdla")
    for subject, against in (((model, *folded), "fp32"), ((tmp_path / "x.nvdla",), model)):
        report = tenon_json("eval", *subject, *data, "--layout", "nchw", "--against", against)
        assert report["top1"] == report["against"]["top1"] == 1


@pytest.mark.parametrize("suffix", ["nvdla", "so"])
def test_preprocessing_twice_is_refused(classifier, tmp_path, suffix):
    model, *data = classifier
    compiled = tmp_path / f"x.{suffix}"
    tenon("compile", model, *FP16, "--fold-mean", "100", "-o", compiled)
    assert "leave out --mean" in refusal("eval", compiled, *data, "--mean", "100")
    image = saved(tmp_path / "image.npy", PIXELS[:1])
    assert "leave out --mean" in refusal("run", compiled, "--input", image, "--std", "2")


def test_seeded_inputs_are_raw_ones(tmp_path):
    model = write_model(tmp_path, [conv("x", "y")])
    samples = saved(tmp_path / "samples.npy", noise((8, *SHAPE[1:])))
    tenon("calibrate", model, "--data", samples, "--method", "minmax", "-o", tmp_path / "table.json")
    folded = ("--calibration", tmp_path / "table.json", "--fold-mean", "1", "--fold-std", "100")
    tenon("compile", model, *FP16, *folded, "-o", tmp_path / "x.nvdla")
    # Raw inputs near zero would be almost constant, and verify would say that they show little.
    assert "on these inputs" not in tenon("verify", tmp_path / "x.nvdla", "--model", model).stdout


def test_a_mean_far_larger_than_the_deviation_is_no_fault(tmp_path):
    model = write_model(tmp_path, [conv("x", "y")])
    samples = saved(tmp_path / "samples.npy", noise((8, *SHAPE[1:])))
    tenon("calibrate", model, "--data", samples, "--method", "minmax", "-o", tmp_path / "table.json")
    folded = ("--calibration", tmp_path / "table.json", "--fold-mean", "128", "--fold-std", "20")
    tenon("compile", model, "--target", "nvdla", "--precision", "int8", *folded, "-o", tmp_path / "x.nvdla")
    tenon("verify", tmp_path / "x.nvdla", "--model", model)


def test_two_inputs_are_refused_even_in_different_partitions(tmp_path):
    model = write_model(tmp_path, [node("Relu", "x", "a"), node("Cos", "a", "b"), node("Add", "b z", "y")])
    proto = onnx.load(model)
    proto.graph.input.append(onnx.helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, SHAPE))
    onnx.save(proto, model)
    assert "one input" in refusal("compile", model, *FP16, "--fold-mean", "1", "-o", tmp_path / "x.so")
