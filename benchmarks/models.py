"""The benchmark models: well-known architectures with seeded weights.

`python -m benchmarks.models FOLDER` writes them all.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from benchmarks import graph, network, sequence_models
from benchmarks.graph import RESIDUAL_GAIN, Graph
from benchmarks.network import Network, Value

CLASSES = 1000
IMAGE_SIDE = 224
SOURCES = [Path(file) for file in (__file__, graph.__file__, network.__file__, sequence_models.__file__)]
"""The code that defines the models."""


def conv_norm(
    net: Network, x: Value, channels: int, kernel: int, stride: int = 1, gain: float = 1.0
) -> Value:
    return net.batch_norm(net.conv(x, channels, kernel, stride=stride), gain)


def depthwise_norm(net: Network, x: Value, kernel: int, stride: int) -> Value:
    return net.batch_norm(net.conv(x, x.channels, kernel, stride=stride, groups=x.channels))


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
    y = net.relu6(depthwise_norm(net, y, 3, stride))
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


def lenet5(net: Network) -> None:
    x = net.max_pool(net.relu(net.conv(net.input, 6, 5, bias=True)), 2, stride=2)
    x = net.flatten(net.max_pool(net.relu(net.conv(x, 16, 5, bias=True, padded=False)), 2, stride=2))
    for features in (120, 84):
        x = net.relu(net.linear(x, features))
    net.linear(x, 10)


def resnet20(net: Network) -> None:
    """The CIFAR-10 network, whose shortcuts have no weights."""
    x = net.relu(conv_norm(net, net.input, 16, 3))
    for width in (16, 32, 64):
        for _ in range(3):
            widens = width != x.channels
            branch = basic_branch(net, x, width, stride=2 if widens else 1)
            x = net.add_relu(branch, net.subsample_and_pad(x) if widens else x)
    classify(net, x, 10)


def shuffle_unit(net: Network, x: Value, channels: int) -> Value:
    half, stride = channels // 2, 1 if channels == x.channels else 2
    if stride == 1:
        left, right = net.halves(x)
    else:
        left, right = net.relu(conv_norm(net, depthwise_norm(net, x, 3, stride), half, 1)), x
    right = depthwise_norm(net, net.relu(conv_norm(net, right, half, 1)), 3, stride)
    return net.shuffle(net.concat(left, net.relu(conv_norm(net, right, half, 1))))


def shufflenet_v2(net: Network) -> None:
    x = net.max_pool(net.relu(conv_norm(net, net.input, 24, 3, stride=2)), 3, stride=2, pad=1)
    for channels, depth in [(116, 4), (232, 8), (464, 4)]:
        for _ in range(depth):
            x = shuffle_unit(net, x, channels)
    net.linear(net.spatial_mean(net.relu(conv_norm(net, x, 1024, 1))), CLASSES)


def squeeze_excite(net: Network, x: Value, squeezed: int) -> Value:
    summary = net.silu(net.conv(net.adaptive_average_pool(x, 1), squeezed, 1, bias=True))
    return net.gate(x, net.conv(summary, x.channels, 1, bias=True))


def efficient_block(net: Network, x: Value, expansion: int, kernel: int, channels: int, stride: int) -> Value:
    has_shortcut = stride == 1 and channels == x.channels
    y = x if expansion == 1 else net.silu(conv_norm(net, x, expansion * x.channels, 1))
    y = squeeze_excite(net, net.silu(depthwise_norm(net, y, kernel, stride)), x.channels // 4)
    y = conv_norm(net, y, channels, 1, gain=RESIDUAL_GAIN if has_shortcut else 1.0)
    return net.add(y, x) if has_shortcut else y


def efficientnet_b0(net: Network) -> None:
    stages = [
        (1, 3, 16, 1, 1),
        (6, 3, 24, 2, 2),
        (6, 5, 40, 2, 2),
        (6, 3, 80, 3, 2),
        (6, 5, 112, 3, 1),
        (6, 5, 192, 4, 2),
        (6, 3, 320, 1, 1),
    ]
    x = net.silu(conv_norm(net, net.input, 32, 3, stride=2))
    for expansion, kernel, channels, depth, stride in stages:
        for block in range(depth):
            x = efficient_block(net, x, expansion, kernel, channels, stride if block == 0 else 1)
    classify(net, net.silu(conv_norm(net, x, 1280, 1)), CLASSES)


def squeezenet(net: Network) -> None:
    x = net.relu(net.conv(net.input, 64, 3, stride=2, bias=True, padded=False))
    for widths in [(16, 16), (32, 32), (48, 48, 64, 64)]:
        x = net.max_pool(x, 3, stride=2, ceil=True)
        for width in widths:
            x = net.relu(net.conv(x, width, 1, bias=True))
            x = net.concat(*(net.relu(net.conv(x, 4 * width, kernel, bias=True)) for kernel in (1, 3)))
    net.flatten(net.adaptive_average_pool(net.relu(net.conv(x, CLASSES, 1, bias=True)), 1))


Builder = Callable[[str, int, int], Graph]
"""Takes a name, the batch size, and the image's side or the sequence's length."""


def on_images(add_layers: Callable[[Network], None], channels: int = 3) -> Builder:
    def builder(name: str, batch: int, side: int) -> Graph:
        net = Network(name, channels, side, batch=batch)
        add_layers(net)
        return net

    return builder


def on_sequences(add_layers: Callable[[Graph, int], None]) -> Builder:
    def builder(name: str, batch: int, size: int) -> Graph:
        result = Graph(name, batch)
        add_layers(result, size)
        return result

    return builder


@dataclass(frozen=True)
class Architecture:
    title: str
    parameter_count: int | None
    """As published, where the architecture is a published one."""
    builder: Builder
    size: int = IMAGE_SIDE
    """The image's side or the sequence's length."""


MAIN = {
    "lenet5": Architecture("LeNet-5", 61_706, on_images(lenet5, channels=1), 28),
    "resnet20": Architecture("ResNet-20", 269_722, on_images(resnet20), 32),
    "resnet18": Architecture(
        "ResNet-18", 11_689_512, on_images(lambda net: resnet(net, basic_branch, [2, 2, 2, 2]))
    ),
    "resnet50": Architecture(
        "ResNet-50", 25_557_032, on_images(lambda net: resnet(net, bottleneck_branch, [3, 4, 6, 3]))
    ),
    "vgg16": Architecture("VGG-16", 138_357_544, on_images(vgg16)),
    "mobilenet_v2": Architecture("MobileNetV2", 3_504_872, on_images(mobilenet_v2)),
    # The two encoders give their last hidden state, and so lack the pooler's square layer.
    "minilm": Architecture("MiniLM-L6", 22_713_216 - 384 * 385, on_sequences(sequence_models.minilm), 128),
    "bert": Architecture("BERT-base", 109_482_240 - 768 * 769, on_sequences(sequence_models.bert_base), 128),
    "vit": Architecture("ViT-B/16", 86_567_656, on_sequences(sequence_models.vit_base)),
    "lstm": Architecture("LSTM", None, on_sequences(sequence_models.lstm), 64),
}
FURTHER = {
    "shufflenet_v2": Architecture("ShuffleNetV2", 2_278_604, on_images(shufflenet_v2)),
    "efficientnet_b0": Architecture("EfficientNet-B0", 5_288_548, on_images(efficientnet_b0)),
    "squeezenet": Architecture("SqueezeNet 1.1", 1_235_496, on_images(squeezenet), 227),
    "llama": Architecture("Llama-style", None, on_sequences(sequence_models.llama), 77),
}
"""Of other families and odd sizes, to show whether a gain is general."""
ARCHITECTURES = MAIN | FURTHER


def _checked_graph(name: str, size: int | None, batch: int) -> Graph:
    architecture = ARCHITECTURES[name]
    result = architecture.builder(name, batch, size or architecture.size)
    if architecture.parameter_count not in (None, result.parameter_count):
        raise ValueError(
            f"{name} has {result.parameter_count} parameters, not {architecture.parameter_count}"
        )
    return result


def build(name: str, size: int | None = None, batch: int = 1) -> onnx.ModelProto:
    return _checked_graph(name, size, batch).finish()


def inputs_beside(model: Path) -> Path:
    """The .npz file of a cached model's seeded inputs."""
    return model.with_suffix(".npz")


def cached(name: str, folder: Path, batch: int = 1) -> Path:
    """The model's file in `folder`, written unless it is newer than the code that defines it."""
    path = folder / (f"{name}.onnx" if batch == 1 else f"{name}_batch{batch}.onnx")
    defined = max(source.stat().st_mtime for source in SOURCES)
    if not (path.exists() and inputs_beside(path).exists()) or path.stat().st_mtime < defined:
        folder.mkdir(parents=True, exist_ok=True)
        result = _checked_graph(name, None, batch)
        np.savez(inputs_beside(path), allow_pickle=False, **result.examples)
        partial = path.with_suffix(".partial")
        partial.write_bytes(result.finish().SerializeToString())
        partial.replace(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the seeded benchmark models, and inputs for them.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=ARCHITECTURES, default=list(ARCHITECTURES))
    parser.add_argument("--batch", nargs="+", type=int, default=[1], metavar="N", help="default: 1")
    arguments = parser.parse_args()
    if min(arguments.batch) <= 0:
        parser.error("--batch must be positive")
    for batch in arguments.batch:
        for name in arguments.models:
            print(cached(name, arguments.folder, batch))


if __name__ == "__main__":
    main()
