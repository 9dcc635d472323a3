"""QDQ files of the seeded models, from ONNX Runtime's static quantiser."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import quantization

from benchmarks import models
from benchmarks.runners import Arrays


class Examples:
    """The model's seeded inputs, as the quantiser reads them."""

    def __init__(self, inputs: Path) -> None:
        self._left = [dict(np.load(inputs))]

    def get_next(self) -> Arrays | None:
        return self._left.pop() if self._left else None


def fold_batch_norms(model: Path, result: Path) -> None:
    """As the quantiser's manual advises. Otherwise ONNX Runtime would run them in float32."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(result)
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def cached(model: Path) -> Path:
    """The file beside `model`, with int8 weights by channel and uint8 activations."""
    path = model.with_stem(f"{model.stem}_qdq")
    if path.exists() and path.stat().st_mtime >= max(model.stat().st_mtime, Path(__file__).stat().st_mtime):
        return path
    shutil.copyfile(models.inputs_beside(model), models.inputs_beside(path))
    with tempfile.TemporaryDirectory(dir=model.parent) as folder:
        prepared, written = Path(folder, "prepared.onnx"), Path(folder, "written.onnx")
        fold_batch_norms(model, prepared)
        quantization.quantize_static(
            prepared,
            written,
            Examples(models.inputs_beside(model)),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        written.replace(path)
    return path
