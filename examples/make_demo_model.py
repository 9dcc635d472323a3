"""Writes the demo's model: a small CNN with seeded weights that sorts 64x64 images into ten classes."""

import argparse
import sys
from pathlib import Path

import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.models import basic_branch, classify, conv_norm, inverted_residual, residual_block
from benchmarks.network import Network


def demo_model() -> onnx.ModelProto:
    net = Network("demo", channels=3, side=64)
    x = net.relu(conv_norm(net, net.input, channels=32, kernel=3))
    x = net.max_pool(x, kernel=2, stride=2)
    x = residual_block(net, x, basic_branch(net, x, width=32, stride=1))
    x = residual_block(net, x, basic_branch(net, x, width=64, stride=2))
    x = inverted_residual(net, x, expansion=4, channels=64, stride=1)
    classify(net, x, classes=10)
    return net.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    output = parser.parse_args().output
    output.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(demo_model(), output)


if __name__ == "__main__":
    main()
