"""Calls of keras.ops on symbolic tensors, which Keras saves as nodes among the layers."""

import numpy as np

OF_ONE = """
    absolute ceil celu copy cos elu erf exp floor gelu hard_shrink hard_sigmoid hard_silu hard_tanh
    leaky_relu log_sigmoid log_softmax negative ones_like relu relu6 selu sigmoid sign silu sin
    soft_shrink softmax softplus softsign sparse_plus sparse_sigmoid square squareplus stop_gradient tanh
    tanh_shrink
""".split()  # noqa: SIM905
OF_ONE_POSITIVE = ["log", "reciprocal", "rsqrt", "sqrt"]
OF_TWO = ["add", "divide", "maximum", "minimum", "multiply", "subtract", "true_divide"]
COMPARISONS = ["equal", "greater", "greater_equal", "less", "less_equal", "not_equal"]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
REDUCTIONS = ["max", "mean", "min", "sum"]


def element_wise(draw, ops, x, y):
    row, whole = draw.noise(6), ops.cast(x * 2, "int32")
    yield from (getattr(ops, name)(x * 3) for name in OF_ONE)
    yield from (getattr(ops, name)(ops.abs(x) + 0.5) for name in OF_ONE_POSITIVE)
    yield from (getattr(ops, name)(*draw.one_of((x, y), (x, 1.5), (2, x), (x, row))) for name in OF_TWO)
    yield from (getattr(ops, name)(whole, draw.one_of(1, ops.cast(y, "int32"))) for name in COMPARISONS)
    yield from (getattr(ops, name)(x > 0, ops.logical_not(y > 0)) for name in LOGICAL)
    yield from (ops.gelu(x, approximate=False), ops.leaky_relu(x, 0.4), ops.elu(x, 0.4), ops.celu(x, 0.4))
    yield from (
        ops.where(x > y, x, 0.5),
        ops.clip(x, -0.5, 1),
        ops.power(ops.abs(x) + 0.5, y),
        ops.zeros_like(x) + y,
    )
    yield from (whole / 2, whole * 0.5, whole + x, whole * 3, ops.convert_to_tensor(x))


def reductions(draw, ops, x, y):
    for name in REDUCTIONS:
        yield getattr(ops, name)(x, draw.one_of(draw.axis(4), draw.axes(4), None), keepdims=draw.flag())
    yield from (
        ops.any(x > 1, draw.axis(4)),
        ops.all(x > -1, draw.axes(4)),
        ops.sum(x > 0, -1),
        ops.prod(x, 2),
    )
    yield from (function(x, draw.axis(4), keepdims=draw.flag()) for function in (ops.argmax, ops.argmin))
    yield from (function(x, axis) for function in (ops.softmax, ops.log_softmax) for axis in (1, None))
    yield from (
        ops.matmul(x, ops.swapaxes(y, -1, -2)),
        x @ draw.noise(6, 2),
        ops.einsum("abcd,aecd->aeb", x, y),
    )


def movements(draw, ops, x, y):
    yield from (ops.concatenate([x, y], draw.axis(4)), ops.stack([x, y], draw.axis(5)))
    yield from (*ops.split(x, 2, -1), *ops.split(y, [1, 3], 2))
    yield from (ops.transpose(x, (0, 3, 1, 2)), ops.transpose(x), ops.swapaxes(x, 1, -1))
    yield from (ops.reshape(x, (-1, 4, 30)), ops.expand_dims(x, draw.axis(5)), ops.squeeze(x[:, :1], 1))
    yield from (ops.flip(x, draw.axis(4)), ops.tile(x, (1, 2, 1, 3)), ops.broadcast_to(x[0, :1], (2, 5, 6)))
    widths = np.array([(0, 0), *(draw.integers(2, 0, 2) for _ in range(3))]).tolist()
    yield from (ops.pad(x, widths), ops.pad(x, widths, constant_values=1.5), ops.pad(x, widths, "reflect"))
    yield from (x[:, -1], x[..., 1::2], x[:, ::-1, None, -3:], x[:, 3:0:-2, :, 2])


FAMILIES = {family.__name__: family for family in (element_wise, reductions, movements)}


def model_of(draw, family):
    """`x` follows a convolution, and so has the layout that Tenon gives those."""
    x, y = draw.layers.Conv2D(6, 1)(draw.input(4, 5, 3)), draw.input(4, 5, 6)
    return draw.keras.Model(draw.placeholders, list(FAMILIES[family](draw, draw.keras.ops, x, y)))
