"""Each layer compiles to a bare loadable, which the simulator accepts and which computes the layer."""

import numpy as np
import pytest
from harness import FULL, data_file, tenon
from nvdla_cases import CASES
from nvdla_nets import FP16, INT8, Net, assert_computes, error_of, run_loadable


def targets_of(index):
    return [FP16, *INT8] if FULL else [[FP16, INT8[0], INT8[1], FP16, INT8[0], INT8[2]][index % 6]]


@pytest.mark.parametrize(
    ("name", "target"),
    [
        pytest.param(name, target, id="-".join([name, *target]))
        for index, name in enumerate(CASES)
        for target in targets_of(index)
    ],
)
def test_layer(tmp_path, name, target):
    build, shapes, spread = CASES[name]
    net = Net(*shapes, spread=spread)
    assert_computes(tmp_path, net, build(net, *net.inputs), target)


def test_onnc_single_layers(tmp_path):
    models = sorted(data_file("nvdla/onnc_single_layer").glob("*.onnx"))
    assert len(models) == 43
    for model in models if FULL else models[::3]:
        _, size, _, pixels = model.with_suffix(".pgm").read_bytes().split(b"\n", 3)
        width, height = map(int, size.split())
        image = np.frombuffer(pixels, np.uint8).reshape(1, 1, height, width).astype(np.float32)
        tenon("compile", model, "--target", "nvdla", "--precision", "fp16", "-o", tmp_path / "model.nvdla")
        (actual,) = run_loadable(tmp_path, [image])
        expected = np.array(model.with_suffix(".dimg").read_text().split(), np.float32)
        assert np.array_equal(actual.ravel(), expected) or error_of(actual.ravel(), expected) <= 2**-9, model
