"""The fused operators that PyTorch's transformer layers call under no_grad, which ONNX's exporter lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_KEY_PADDING = 1
"""The `mask_type` of a mask by batch and key. Others are by query and key, perhaps after batch and head."""


def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    input_weight: Tensor,
    input_bias: Tensor,
    output_weight: Tensor,
    output_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    layers = zip((query, key, value), input_weight.chunk(3), input_bias.chunk(3), strict=True)
    query, key, value = (
        torch.unflatten(functional.linear(*layer), -1, (heads, -1)).transpose(1, 2) for layer in layers
    )
    scores = query @ key.transpose(-1, -2) * (width // heads) ** -0.5
    if mask is not None:
        hidden = mask[:, None, None] if mask_type == _KEY_PADDING else mask
        scores = scores.masked_fill(hidden.bool(), -torch.inf)
    weights = scores.softmax(-1)
    result = functional.linear((weights @ value).transpose(1, 2).flatten(2), output_weight, output_bias)
    if not need_weights:
        return result, None
    return result, weights.mean(1) if average_weights else weights


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    input_weight: Tensor,
    input_bias: Tensor,
    output_weight: Tensor,
    output_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    epsilon: float,
    scale_1: Tensor,
    shift_1: Tensor,
    scale_2: Tensor,
    shift_2: Tensor,
    up_weight: Tensor,
    up_bias: Tensor,
    down_weight: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(y: Tensor) -> Tensor:
        weights = input_weight, input_bias, output_weight, output_bias
        return _multi_head_attention(y, y, y, width, heads, *weights, mask, False, False, mask_type)[0]

    def feed_forward(y: Tensor) -> Tensor:
        y = functional.linear(y, up_weight, up_bias)
        return functional.linear(functional.gelu(y) if use_gelu else y.relu(), down_weight, down_bias)

    for block, scale, shift in ((attend, scale_1, shift_1), (feed_forward, scale_2, shift_2)):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, shift, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, shift, epsilon)
    return x


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    torch.ops.aten._native_multi_head_attention.default: _multi_head_attention,
    torch.ops.aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
