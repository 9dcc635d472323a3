"""Generate a model with gigabytes of external weights, measure what compiling it costs, and check its result.

Needs free disk space of twice the weights' size.
"""

import argparse
import json
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from benchmarks import cost_of_command, peer
from benchmarks.processes import BenchmarkError, output_of

BUILD = Path(__file__).resolve().parents[1] / "build"
FLOAT = onnx.TensorProto.FLOAT
WEIGHTS = "weights.bin"


def external_matrix(name: str, width: int, offset: int) -> onnx.TensorProto:
    tensor = onnx.TensorProto(name=name, data_type=FLOAT, dims=[width, width], data_location="EXTERNAL")
    for key, value in {"location": WEIGHTS, "offset": offset, "length": 4 * width * width}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def write_model(path: Path, layers: int, x: peer.Array) -> peer.Array:
    """Writes a chain of matrix products and ReLUs a layer at a time, and returns what it makes of `x`."""
    width = x.shape[1]
    ends = [[helper.make_tensor_value_info(f"x{layer}", FLOAT, x.shape)] for layer in (0, layers)]
    graph = helper.make_graph([], "large", ends[0], ends[1])
    random = np.random.default_rng(0)
    with path.with_name(WEIGHTS).open("wb") as file:
        for layer in range(layers):
            graph.initializer.append(external_matrix(f"w{layer}", width, file.tell()))
            graph.node.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"product{layer}"]))
            graph.node.append(helper.make_node("Relu", [f"product{layer}"], [f"x{layer + 1}"]))
            # With this range the activations keep their size from layer to layer.
            weights = (random.random((width, width), np.float32) - 0.5) * math.sqrt(24 / width)
            file.write(weights.tobytes())
            x = np.maximum(x @ weights, 0)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return x


def measure(tenon: Path, folder: Path, gigabytes: float, width: int) -> str:
    model, artefact, input_file = folder / "model.onnx", folder / "model.so", folder / "input.npy"
    x = peer.seeded_input((2, width))
    np.save(input_file, x)
    expected = write_model(model, math.ceil(gigabytes * 1e9 / (4 * width * width)), x)
    cost = json.loads(
        output_of(sys.executable, cost_of_command.__file__, tenon, "compile", model, "-o", artefact)
    )
    output_of(tenon, "run", artefact, "--input", input_file, "--output-dir", folder)
    if reason := peer.disagreement(np.load(folder / "output_0.npy"), expected):
        raise BenchmarkError(f"the result differs from NumPy's: {reason}")
    return (
        f"{(folder / WEIGHTS).stat().st_size / 1e9:.2f} GB of weights compiled in {cost['seconds']:.1f} s, "
        f"with a peak of {cost['peak_memory_mb'] * 2**20 / 1e9:.2f} GB resident, mapped files included. "
        "The result agrees with NumPy's."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_model", description=__doc__)
    parser.add_argument("--tenon", type=Path, default=BUILD / "bin/tenon")
    parser.add_argument("--folder", type=Path, default=BUILD, help="where to put the temporary files")
    parser.add_argument("--gigabytes", type=float, default=3.0)
    parser.add_argument("--width", type=int, default=4096, help="the side of each layer's matrix")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        print(measure(arguments.tenon, Path(folder), arguments.gigabytes, arguments.width))


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
