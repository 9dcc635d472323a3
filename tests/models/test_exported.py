"""Models from many exporters give the outputs that ONNX Runtime gives, with their shapes fixed and open."""

import numpy as np
import pytest
from harness import assert_agree, data_file, shape_option, tenon

import runtime
from benchmarks import peer

noise = peer.seeded_input


def pixels(shape, dtype=np.float32):
    return (50 * noise(shape)).astype(dtype)


# Each model's inputs for a batch size. Those with a fixed batch ignore it.
INPUTS = {
    "onnx/cifar10_small_cnn.onnx": lambda _: [noise((1, 3, 32, 32))],
    "onnx/dtln_stage1.onnx": lambda _: [abs(noise((1, 1, 257))), noise((1, 2, 128, 2))],
    "onnx/espcn_x3.onnx": lambda _: [noise((1, 3, 4, 4))],
    "onnx/gesture_lstm.onnx": lambda n: [noise((8 * n, 32)) / 20, np.float32(0.5)],
    "onnx/magika_v3_3.onnx": lambda n: [np.random.default_rng(1).integers(0, 257, (n, 2048), np.int32)],
    "onnx/mnist_cntk.onnx": lambda _: [noise((1, 1, 28, 28))],
    "onnx/mobilenetv2_035_128.onnx": lambda n: [noise((n, 3, 128, 128))],
    "onnx/ppocr_cls.onnx": lambda n: [noise((n, 3, 48, 64 * n))],
    "onnx/retinaface_int8.onnx": lambda _: [pixels((1, 3, 640, 640))],
    "onnx/silero_vad_16k.onnx": lambda n: [noise((n, 576)) / 5, noise((2, n, 128)) / 5, np.int64(16000)],
    "onnx/squeezenet_fp16.onnx": lambda _: [pixels((1, 3, 224, 224), np.float16)],
    "onnx/ultraface_rfb320.onnx": lambda _: [noise((1, 3, 240, 320))],
    "onnx/vittrack.onnx": lambda _: [noise((1, 3, 128, 128)), noise((1, 3, 256, 256))],
    "onnx_derived/cifar10_resnet20.onnx": lambda n: [noise((n, 3, 32, 32))],
    "onnx_derived/cifar10_resnet20_int8_qdq.onnx": lambda n: [noise((n, 3, 32, 32))],
    "onnx_derived/cifar10_resnet20_int8_qlinear.onnx": lambda n: [noise((n, 3, 32, 32))],
    "onnx_derived/cifar10_resnet56.onnx": lambda n: [noise((n, 3, 32, 32))],
}

# Relative RMS errors. A sum that rounds to the next quantised step changes everything after it.
NARROW_LIMITS = {"fp16": 1e-2, "int8.onnx": 3e-2, "int8_qdq": 3e-2}


def check(name, artefact, batches):
    session = peer.open_judge(data_file(name))
    limit = next((limit for precision, limit in NARROW_LIMITS.items() if precision in name), None)
    with runtime.loaded(artefact, threads=2) as run:
        for inputs in map(INPUTS[name], batches):
            for actual, expected in zip(run(inputs), peer.outputs(session, inputs), strict=True):
                if limit is None:
                    assert_agree(actual, expected)
                    continue
                assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
                wide = expected.astype(np.float64)
                assert np.linalg.norm(actual - wide) < limit * np.linalg.norm(wide)


def test_no_file_is_left_out():
    folders = [data_file("onnx"), data_file("onnx_derived")]
    assert {f"{folder.name}/{path.name}" for folder in folders for path in folder.glob("*.onnx")} == set(
        INPUTS
    )


@pytest.mark.parametrize("name", INPUTS)
def test_with_shapes_as_declared(name, tmp_path):
    tenon("compile", data_file(name), "-o", tmp_path / "model.so")
    check(name, tmp_path / "model.so", batches=[1, 3])


@pytest.mark.parametrize("name", [name for name, make in INPUTS.items() if len(make(2)[0]) > 1])
def test_with_shapes_fixed(name, tmp_path):
    declared = peer.open_session(data_file(name)).get_inputs()
    pairs = zip(declared, INPUTS[name](2), strict=True)
    shapes = [word for value, array in pairs if array.shape for word in shape_option(value.name, array.shape)]
    tenon("compile", data_file(name), *shapes, "-o", tmp_path / "model.so")
    check(name, tmp_path / "model.so", batches=[2])
