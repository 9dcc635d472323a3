"""Attention, and the operators that ONNX Runtime's optimisers write, against ONNX Runtime."""

from functools import partial

import numpy as np
import pytest
from one_node import OneNode, ints, noise

Fused = partial(OneNode, domain="com.microsoft")
i32 = np.int32

X, HIDDEN = noise(2, 3, 8), noise(8)
WEIGHTS, BIAS = noise(8, 24) / 3, noise(24)
KEY, VALUE = noise(2, 5, 8), noise(2, 5, 12)
PADDING = i32([[1, 1, 0], [0, 1, 1]])
IDS = i32([[0, 4, 2], [3, 3, 1]])
TABLES = noise(5, 8), noise(4, 8), noise(2, 8)
ANGLES = np.cos(noise(9, 8)), np.sin(noise(9, 8))


def other(array):
    return np.ascontiguousarray(np.flip(array)) + np.float32(0.25)


def grouped(tokens, capacity, lengths, *later, packed=False, **attributes):
    """GroupQueryAttention with 4 query heads and 2 key heads, of size 16."""
    batch = len(lengths)
    inputs = [noise(batch, tokens, 64), noise(batch, tokens, 32), other(noise(batch, tokens, 32))]
    if packed:
        inputs = [np.concatenate(inputs, -1), None, None]
    cache = noise(batch, 2, capacity or 0, 16)
    inputs += [None, None] if capacity is None else [cache, other(cache)]
    inputs += [i32(lengths) - 1, i32(max(lengths)), *later]
    return Fused("GroupQueryAttention", *inputs, outputs=3, num_heads=4, kv_num_heads=2, **attributes)


CASES = {
    "gelu": Fused("Gelu", X),
    "fast_gelu": Fused("FastGelu", X, HIDDEN),
    "bias_gelu": Fused("BiasGelu", X, HIDDEN),
    "quick_gelu": Fused("QuickGelu", X),
    "matmul": Fused("FusedMatMul", noise(2, 4, 3), noise(5, 4), transA=1, transB=1, alpha=0.5),
    "matmul_batch": Fused(
        "FusedMatMul", noise(3, 2, 6, 4), noise(5, 2, 6, 4), transBatchA=1, transBatchB=1, transB=1
    ),
    "gemm": Fused("FusedGemm", noise(3, 8), WEIGHTS, BIAS, activation="LeakyRelu", activation_alpha=0.3),
    "conv": Fused(
        "FusedConv",
        *(noise(1, 2, 4, 4), noise(3, 2, 3, 3), noise(3), noise(1, 3, 2, 2)),
        fixed=[1],
        activation="Clip",
        activation_params=[-1.0, 2.0],
    ),
    "skip": Fused("SkipLayerNormalization", X, noise(3, 8), HIDDEN, other(HIDDEN), HIDDEN**2),
    "skip_simplified": Fused("SkipSimplifiedLayerNormalization", X, other(X), HIDDEN, other(HIDDEN)),
    "embed": Fused(
        "EmbedLayerNormalization", IDS, PADDING, *TABLES, HIDDEN, other(HIDDEN), PADDING, outputs=3
    ),
    "embed_positions": Fused(
        "EmbedLayerNormalization",
        IDS,
        None,
        *TABLES[:2],
        None,
        HIDDEN,
        HIDDEN,
        None,
        i32([[3, 0, 1]]),
        outputs=2,
    ),
    "attention_ends": Fused("Attention", X, WEIGHTS, BIAS, i32([2, 3]), num_heads=2),
    "attention_starts": Fused("Attention", X, WEIGHTS, BIAS, i32([2, 3, 0, 1]), num_heads=2, scale=0.2),
    "attention_sizes": Fused(
        "Attention",
        *(X, WEIGHTS, BIAS, PADDING, None, noise(1, 2, 3, 3)),
        num_heads=2,
        qkv_hidden_sizes=[6, 6, 12],
        mask_filter_value=-2.0,
    ),
    "attention_past": Fused(
        "Attention", X, WEIGHTS, BIAS, None, noise(2, 2, 2, 4, 4), num_heads=2, unidirectional=1, outputs=2
    ),
    "multi_head_cross": Fused(
        "MultiHeadAttention",
        X,
        KEY,
        VALUE,
        noise(28),
        i32(noise(2, 3, 5) > -0.5),
        noise(2, 1, 3, 5),
        num_heads=2,
    ),
    "multi_head_split": Fused(
        "MultiHeadAttention", X, noise(2, 2, 5, 4), other(noise(2, 2, 5, 4)), BIAS, num_heads=2
    ),
    "multi_head_past": Fused(
        "MultiHeadAttention",
        *(X, other(X), X, None, None, None, noise(2, 2, 4, 4), other(noise(2, 2, 4, 4))),
        num_heads=2,
        unidirectional=1,
        outputs=3,
    ),
    "multi_head_causal_cross": Fused("MultiHeadAttention", X, KEY, VALUE, num_heads=2, unidirectional=1),
    "multi_head_lone_query": Fused(
        "MultiHeadAttention", noise(2, 1, 8), KEY, VALUE, num_heads=2, unidirectional=1
    ),
    "rotary_offset": Fused("RotaryEmbedding", noise(2, 3, 32), ints(2), *ANGLES),
    "rotary_partial": Fused(
        "RotaryEmbedding",
        *(noise(2, 2, 3, 20), IDS.astype(np.int64), *ANGLES),
        interleaved=1,
        num_heads=2,
        rotary_embedding_dim=16,
    ),
    "grouped_prompt": grouped(4, None, [4, 4], *ANGLES, do_rotary=1, packed=True),
    "grouped_empty_cache": grouped(5, 0, [5], local_window_size=2, softcap=1.5),
    "grouped_step": grouped(1, 4, [5, 3], *ANGLES, do_rotary=1, rotary_interleaved=1, smooth_softmax=1),
    "grouped_buffer": grouped(2, 8, [5], *ANGLES, ints(7, 1)[None], do_rotary=1),
    "grouped_bias": grouped(1, 3, [4, 4], None, None, None, noise(1, 4, 1, 4), noise(4), softcap=2.0),
    "standard_masks": OneNode(
        "Attention",
        *(
            noise(2, 4, 3, 4),
            noise(2, 2, 3, 4),
            noise(2, 2, 3, 6),
            np.array([[1, 1, 1], [0, 1, 1], [1, 0, 1]], bool),
        ),
        opset=23,
        is_causal=1,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_onnx_runtime(name, tmp_path):
    CASES[name].check(tmp_path)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (Fused("Attention", X, WEIGHTS, BIAS, num_heads=2, do_rotary=1), "do_rotary is not supported"),
        (Fused("Attention", X, WEIGHTS, BIAS, num_heads=3), "must divide"),
        (Fused("Attention", X, WEIGHTS, BIAS, np.ones(8, i32), num_heads=2), "one or two entries"),
        (Fused("MultiHeadAttention", noise(2, 3, 2, 3, 4), num_heads=2), "packed"),
        (Fused("FusedGemm", noise(3, 8), WEIGHTS, activation="ScaledTanh"), "'ScaledTanh' is not supported"),
        (Fused("RotaryEmbedding", noise(1, 3, 16), ints(7), *ANGLES), "out of range"),
        (Fused("RotaryEmbedding", noise(1, 3, 16), ints(-1), *ANGLES), "out of range"),
        (grouped(1, 2, [9]), "the cache must hold"),
        (grouped(2, 4, [1, 6]), "seqlens_k"),
        (OneNode("Attention", noise(1, 3, 2, 4), noise(1, 2, 2, 4), noise(1, 2, 2, 4), opset=23), "multiple"),
    ],
)
def test_refusals(node, cause, tmp_path):
    assert cause in node.refusal(tmp_path)
