"""Translations to ONNX that replace the exporter's own, where those give other results than PyTorch does."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir
import onnxscript
import torch

OPSET = 20
op: Any = onnxscript.opset20
aten = torch.ops.aten


def _like(number: float, tensor: Any) -> Any:
    return op.CastLike(op.Constant(value=ir.tensor(number, ir.DataType.DOUBLE)), tensor)


def _expm1(x: Any) -> Any:
    """The exporter's exp(x) - 1 loses every digit near 0."""
    return op.Mul(op.Tanh(op.Mul(x, _like(0.5, x))), op.Add(op.Exp(x), _like(1, x)))


def _log1p(x: Any) -> Any:
    """Scales the logarithm by what the rounding of 1 + x lost."""
    rounded = op.Add(x, _like(1, x))
    scaled = op.Mul(op.Log(rounded), op.Div(x, op.Sub(rounded, _like(1, x))))
    return op.Where(op.Or(op.Equal(rounded, _like(1, x)), op.Equal(x, _like(math.inf, x))), x, scaled)


def _log_sigmoid(x: Any) -> Any:
    """The exporter's log(sigmoid(x)) reaches minus infinity near -100."""
    return op.Sub(op.Min(x, _like(0, x)), _log1p(op.Exp(op.Neg(op.Abs(x)))))


def _extent(tensor: Any, axis: int) -> Any:
    return op.Gather(op.Shape(tensor), axis)


def _repeat_heads(tensor: Any, times: int) -> Any:
    ones = op.Constant(value_ints=[times, 1, 1])
    shape = [
        op.Shape(tensor, end=-3),
        op.Constant(value_ints=[tensor.shape[-3] * times]),
        op.Shape(tensor, start=-2),
    ]
    return op.Reshape(op.Expand(op.Unsqueeze(tensor, [-3]), ones), op.Concat(*shape, axis=0), allowzero=1)


def _attend(
    query: Any, key: Any, value: Any, mask: Any, is_causal: bool, scale: float | None
) -> tuple[Any, Any]:
    """The result and the scores. A query that may see no key gives zeros, and not NaN or the values' mean."""
    rank, result_like = len(key.shape), query
    heads = [tensor.shape[-3] if len(tensor.shape) > 2 else None for tensor in (query, key, value)]
    key, value = (
        _repeat_heads(tensor, heads[0] // count)
        if isinstance(heads[0], int) and isinstance(count, int) and 1 < count < heads[0]
        else tensor
        for tensor, count in zip((key, value), heads[1:], strict=True)
    )
    if query.dtype != ir.DataType.DOUBLE:
        query, key, value = (op.Cast(tensor, to=ir.DataType.FLOAT) for tensor in (query, key, value))
    if scale is None:
        factor = op.Reciprocal(op.Sqrt(op.CastLike(_extent(query, -1), query)))
    else:
        factor = _like(scale, query)
    scores = op.MatMul(op.Mul(query, factor), op.Transpose(key, perm=[*range(rank - 2), rank - 1, rank - 2]))

    def bias(is_seen: Any) -> Any:
        return op.Where(is_seen, _like(0, query), _like(-math.inf, query))

    if is_causal:
        rows, columns = (op.Range(0, _extent(tensor, -2), 1) for tensor in (query, key))
        scores = op.Add(scores, bias(op.GreaterOrEqual(op.Unsqueeze(rows, [1]), columns)))
    if mask is not None:
        scores = op.Add(scores, bias(mask) if mask.dtype == ir.DataType.BOOL else op.CastLike(mask, query))
    weights = op.Softmax(scores, axis=-1)
    if mask is not None:
        weights = op.Where(op.IsNaN(weights), _like(0, query), weights)
    return op.CastLike(op.MatMul(weights, value), result_like), scores


# A graph with dropout is refused before it is translated.
def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    return _attend(query, key, value, attn_mask, is_causal, scale)[0]


def _flash_attention(
    query: Any,
    key: Any,
    value: Any,
    dropout_p: float = 0,
    is_causal: bool = False,
    attn_mask: Any = None,
    scale: float | None = None,
) -> Any:
    result, scores = _attend(query, key, value, attn_mask, is_causal, scale)
    return result, op.ReduceLogSumExp(scores, [-1], keepdims=0)


def _interpolation(mode: str) -> Callable[..., Any]:
    def resize(x: Any, size: Any, align_corners: bool, scales: Sequence[float] | None) -> Any:
        how = {
            "mode": mode,
            "coordinate_transformation_mode": "align_corners" if align_corners else "half_pixel",
        }
        if scales is not None:
            if not align_corners or all(scale == int(scale) for scale in scales):
                return op.Resize(x, None, op.Constant(value_floats=[1.0, 1.0, *scales]), **how)
            # ONNX would align the corners of the size before it is rounded down, and PyTorch does so after.
            extents = op.Cast(op.Shape(x, start=2), to=ir.DataType.DOUBLE)
            size = op.Mul(extents, op.Constant(value=ir.tensor(list(scales), ir.DataType.DOUBLE)))
        sizes = op.Concat(op.Shape(x, end=2), op.Cast(size, to=ir.DataType.INT64), axis=0)
        return op.Resize(x, None, None, sizes, **how)

    return resize


def _stable_sort(x: Any, stable: bool | None = None, dim: int = -1, descending: bool = False) -> Any:
    return op.TopK(x, op.Gather(op.Shape(x), [dim]), axis=dim, largest=int(descending))


TRANSLATIONS: dict[Any, Callable[..., Any]] = {
    aten.expm1.default: _expm1,
    aten.log1p.default: _log1p,
    aten.log_sigmoid.default: _log_sigmoid,
    aten.scaled_dot_product_attention.default: _attention,
    aten._scaled_dot_product_flash_attention_for_cpu.default: _flash_attention,
    aten.upsample_linear1d.vec: _interpolation("linear"),
    aten.upsample_bilinear2d.vec: _interpolation("linear"),
    aten.upsample_trilinear3d.vec: _interpolation("linear"),
    aten.upsample_bicubic2d.vec: _interpolation("cubic"),
    aten.sort.stable: _stable_sort,
}
