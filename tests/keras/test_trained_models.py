"""Files that others trained and saved, with Keras 2.4 and 3.8, agree with Keras and keep their accuracy."""

import json
import shutil

import h5py
import keras
import numpy as np
import pytest
from agreement import assert_outputs
from harness import data_file, tenon_json
from PIL import Image


def cifar_images():
    records = np.fromfile(data_file("cifar10/test_a.bin"), np.uint8, 8 * 3073).reshape(8, -1)
    return records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)


def photos(mode, size):
    files = sorted(file for file in data_file("imagenet").iterdir() if file.suffix != ".csv")[::60]
    pixels = np.stack([Image.open(file).convert(mode).resize((size, size)) for file in files])
    return pixels.reshape(len(files), size, size, -1) / 255


def gestures():
    return np.loadtxt(data_file("gesture/point_history.csv"), delimiter=",")[::20, 1:]


SAMPLES = {
    "cifar10_resnet8.h5": cifar_images,
    "gesture_point_history.h5": gestures,
    "vww_mobilenetv1_96.h5": lambda: photos("RGB", 96),
    "fashion_mnist_cnn.keras": lambda: photos("L", 28),
}


def load_in_keras(path, folder):
    """Keras 3 rejects the `groups` that Keras 2.4 wrote for a depthwise convolution."""
    if path.suffix == ".h5":
        path = shutil.copyfile(path, folder / path.name)
        with h5py.File(path, "r+") as file:
            model = json.loads(file.attrs["model_config"])
            for layer in model["config"]["layers"]:
                if layer["class_name"] == "DepthwiseConv2D":
                    del layer["config"]["groups"]
            file.attrs["model_config"] = json.dumps(model)
    return keras.saving.load_model(path, compile=False)


def test_every_file_has_samples():
    assert {file.name for file in data_file("keras").iterdir()} == set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_outputs(name, tmp_path):
    path, samples = data_file(f"keras/{name}"), SAMPLES[name]().astype(np.float32, order="C")
    expected = load_in_keras(path, tmp_path).predict_on_batch(samples)
    assert np.ptp(expected, axis=0).max() > 0.1
    assert_outputs(path, [samples], [expected], tmp_path)


@pytest.mark.parametrize(
    ("name", "data", "correct"),
    [
        ("cifar10_resnet8.h5", ["cifar10/test_a.bin", "cifar10/test_b.bin"], 1756),
        ("gesture_point_history.h5", ["gesture/point_history.csv"], 516),
    ],
)
def test_top1(name, data, correct):
    result = tenon_json("eval", data_file(f"keras/{name}"), "--data", *map(data_file, data))
    assert result["correct"] == pytest.approx(correct, abs=2)
