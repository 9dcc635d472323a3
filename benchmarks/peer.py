"""ONNX Runtime, as the judge of Tenon's outputs and the yardstick of its speed."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]


def open_session(model: Path, threads: int = 1, *, exact_sums: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    if exact_sums:
        options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = 3  # Errors only.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def open_judge(model: Path) -> onnxruntime.InferenceSession:
    """A session that keeps to the specification's arithmetic, at the cost of speed."""
    options = onnxruntime.SessionOptions()
    # Without VNNI, products of uint8 and int8 saturate. The remedy is one of the extended rewrites.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def outputs(session: onnxruntime.InferenceSession, inputs: list[Array]) -> list[Array]:
    """`inputs` are in graph order."""
    pairs = zip(session.get_inputs(), inputs, strict=True)
    return list(session.run(None, {declared.name: np.asarray(array) for declared, array in pairs}))


def run(model: Path, image: Array) -> Array:
    """The output of a model that has one input and one output."""
    session = open_session(model)
    (output,) = session.run(None, {session.get_inputs()[0].name: image})
    return np.asarray(output)


def seeded_input(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng(1).standard_normal(shape, dtype=np.float32)


def disagreement(actual: Array, expected: Array, element_limit: float = 1e-4) -> str | None:
    """Why two results differ by more than Tenon's end-to-end limit for float32, if they do.

    This restates `Tolerance::endToEnd`, so that Tenon is not its own judge. Integers are exact.
    """
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"the result is {actual.dtype}{actual.shape}, expected {expected.dtype}{expected.shape}"
    if expected.dtype.kind in "biu":
        return None if np.array_equal(actual, expected) else f"{(actual != expected).sum()} integers differ"
    if not (np.isfinite(actual).all() and np.isfinite(expected).all() and expected.any()):
        return "a result is not finite, or the expected one is all zeros"
    size = np.abs(expected.astype(np.float64))
    error = np.abs(actual.astype(np.float64) - expected)
    if (error > element_limit * (size.max() + size)).any() or np.linalg.norm(error) > 5e-5 * np.linalg.norm(
        size
    ):
        return (
            f"the largest error is {error.max() / size.max():.2g} of the largest value, "
            f"and the relative RMS error is {np.linalg.norm(error) / np.linalg.norm(size):.2g}"
        )
    return None
