"""Whole networks as bare loadables: their accuracy, and that they verify."""

import pytest
from harness import FULL, data_file, saved, tenon, tenon_json
from nvdla_nets import FP16, INT8, SMALL, Net, compile_command

TARGETS = [FP16, *INT8] if FULL else [SMALL]
CIFAR_SCALING = ("--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225")


def tiny_yolo(side, width):
    """YOLOv3-tiny with seeded weights. The real one has a side of 416 and a width of 16."""
    net = Net((1, 3, side, side))
    channels = {"x0": 3}

    def layer(x, multiple, size):
        filters = multiple * width
        sums = net.op("Conv", x, 2 * net.weights(filters, channels[x], size, size), pads=[size // 2] * 4)
        result = net.op("LeakyRelu", net.norm(sums, filters), alpha=0.1)
        channels[result] = filters
        return result

    def pool(x, stride):
        result = net.op("MaxPool", x, kernel_shape=[2, 2], strides=[stride] * 2, auto_pad="SAME_UPPER")
        channels[result] = channels[x]
        return result

    x = "x0"
    for multiple in (1, 2, 4, 8):
        x = pool(layer(x, multiple, 3), 2)
    route = layer(x, 16, 3)
    neck = layer(layer(pool(layer(pool(route, 2), 32, 3), 1), 64, 3), 16, 1)
    larger = net.op("Resize", layer(neck, 8, 1), "", [1.0, 1.0, 2.0, 2.0], mode="nearest")
    joined = net.op("Concat", larger, route, axis=1)
    channels[joined] = 24 * width
    heads = [layer(neck, 32, 3), layer(joined, 16, 3)]
    return net, [net.conv(head, 255, channels[head], 1, 1) for head in heads]


@pytest.mark.parametrize("target", TARGETS, ids="-".join)
def test_tiny_yolo_verifies(tmp_path, target):
    net, outputs = tiny_yolo(416, 16) if FULL else tiny_yolo(64, 4)
    net.save(tmp_path, outputs)
    tenon(*compile_command(tmp_path, target))
    image = saved(tmp_path / "image.npy", net.inputs["x0"])
    tenon("verify", tmp_path / "model.nvdla", "--model", tmp_path / "model.onnx", "--input", image)


def points_lost(folder, model, target, calibration, test):
    config, precision = target
    flags = ["--target", "nvdla", "--config", config, "--precision", precision]
    if precision == "int8":
        tenon("calibrate", model, *calibration, "-o", folder / "table.json")
        flags += ["--calibration", folder / "table.json"]
    tenon("compile", model, *flags, "-o", folder / "model.nvdla")
    before, after = (tenon_json("eval", path, *test)["top1"] for path in (model, folder / "model.nvdla"))
    return round(100 * (before - after), 6)


@pytest.mark.skipif(not FULL, reason="simulates 2,000 images; set TENON_TEST_FULL=1")
@pytest.mark.parametrize("target", TARGETS, ids="-".join)
def test_resnet20_keeps_its_accuracy(tmp_path, target):
    calibration = ("--data", data_file("cifar10/calibration.bin"), *CIFAR_SCALING)
    test = ("--data", data_file("cifar10/test_a.bin"), data_file("cifar10/test_b.bin"), *CIFAR_SCALING)
    model = data_file("onnx_derived/cifar10_resnet20.onnx")
    assert points_lost(tmp_path, model, target, calibration, test) <= (0.2 if target == FP16 else 1)


@pytest.mark.parametrize("target", TARGETS, ids="-".join)
def test_mnist_keeps_its_accuracy(tmp_path, target):
    images = ("--data", data_file("mnist/t10k-images-idx3-ubyte.gz"))
    test = (
        *images,
        "--labels",
        data_file("mnist/t10k-labels-idx1-ubyte.gz"),
        *(() if FULL else ("--limit", 1000)),
    )
    assert (
        points_lost(tmp_path, data_file("onnx/mnist_cntk.onnx"), target, (*images, "--limit", 200), test)
        <= 0.3
    )
