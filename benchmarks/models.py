"""The benchmark models: torchvision's architectures with seeded weights.

`python -m benchmarks.models FOLDER` writes them all.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx

from benchmarks import network
from benchmarks.network import Network, Value

CLASSES = 1000
IMAGE_SIDE = 224
RESIDUAL_GAIN = 0.4
"""Scales each residual branch, as training does, so that the sum of many stays near 1."""


def conv_norm(
    net: Network, x: Value, channels: int, kernel: int, stride: int = 1, gain: float = 1.0
) -> Value:
    return net.batch_norm(net.conv(x, channels, kernel, stride=stride), gain)


def basic_branch(net: Network, x: Value, width: int, stride: int) -> Value:
    x = net.relu(conv_norm(net, x, width, 3, stride))
    return conv_norm(net, x, width, 3, gain=RESIDUAL_GAIN)


def bottleneck_branch(net: Network, x: Value, width: int, stride: int) -> Value:
    x = net.relu(conv_norm(net, x, width, 1))
    x = net.relu(conv_norm(net, x, width, 3, stride))
    return conv_norm(net, x, 4 * width, 1, gain=RESIDUAL_GAIN)


def residual_block(net: Network, x: Value, branch: Value) -> Value:
    if (branch.channels, branch.side) == (x.channels, x.side):
        return net.add_relu(branch, x)
    stride = 1 if branch.side == x.side else 2
    return net.relu(net.add(branch, conv_norm(net, x, branch.channels, 1, stride)))


def inverted_residual(net: Network, x: Value, expansion: int, channels: int, stride: int) -> Value:
    has_shortcut = stride == 1 and channels == x.channels
    y = x if expansion == 1 else net.relu6(conv_norm(net, x, expansion * x.channels, 1))
    y = net.relu6(net.batch_norm(net.conv(y, y.channels, 3, stride=stride, groups=y.channels)))
    y = conv_norm(net, y, channels, 1, gain=RESIDUAL_GAIN if has_shortcut else 1.0)
    return net.add(x, y) if has_shortcut else y


def classify(net: Network, x: Value, classes: int) -> None:
    net.linear(net.flatten(net.adaptive_average_pool(x, 1)), classes)


def resnet(net: Network, branch: Callable[[Network, Value, int, int], Value], depths: list[int]) -> None:
    x = net.max_pool(net.relu(conv_norm(net, net.input, 64, 7, stride=2)), 3, stride=2, pad=1)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            x = residual_block(net, x, branch(net, x, 64 << stage, stride))
    classify(net, x, CLASSES)


def vgg16(net: Network) -> None:
    x = net.input
    for channels, depth in [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]:
        for _ in range(depth):
            x = net.relu(net.conv(x, channels, 3, bias=True))
        x = net.max_pool(x, 2, stride=2)
    x = net.flatten(net.adaptive_average_pool(x, 7))
    for _ in range(2):
        x = net.relu(net.linear(x, 4096))
    net.linear(x, CLASSES)


def mobilenet_v2(net: Network) -> None:
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    x = net.relu6(conv_norm(net, net.input, 32, 3, stride=2))
    for expansion, channels, depth, stride in stages:
        for block in range(depth):
            x = inverted_residual(net, x, expansion, channels, stride if block == 0 else 1)
    classify(net, net.relu6(conv_norm(net, x, 1280, 1)), CLASSES)


@dataclass(frozen=True)
class Architecture:
    title: str
    parameter_count: int
    """As torchvision documents it."""
    add_layers: Callable[[Network], None]


ARCHITECTURES = {
    "resnet18": Architecture("ResNet-18", 11_689_512, lambda net: resnet(net, basic_branch, [2, 2, 2, 2])),
    "resnet50": Architecture(
        "ResNet-50", 25_557_032, lambda net: resnet(net, bottleneck_branch, [3, 4, 6, 3])
    ),
    "vgg16": Architecture("VGG-16", 138_357_544, vgg16),
    "mobilenet_v2": Architecture("MobileNetV2", 3_504_872, mobilenet_v2),
}


def build(name: str, side: int = IMAGE_SIDE) -> onnx.ModelProto:
    architecture = ARCHITECTURES[name]
    net = Network(name, channels=3, side=side)
    architecture.add_layers(net)
    if net.parameter_count != architecture.parameter_count:
        raise ValueError(f"{name} has {net.parameter_count} parameters, not {architecture.parameter_count}")
    return net.finish()


def cached(name: str, folder: Path) -> Path:
    """The model's file in `folder`, written unless it is newer than the code that defines it."""
    path = folder / f"{name}.onnx"
    defined = max(Path(source).stat().st_mtime for source in (__file__, network.__file__))
    if not path.exists() or path.stat().st_mtime < defined:
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(build(name).SerializeToString())
        partial.replace(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the seeded benchmark models.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name in ARCHITECTURES:
        print(cached(name, folder))


if __name__ == "__main__":
    main()
