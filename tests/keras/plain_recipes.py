"""Random dense, normalising, element-wise, merging and reshaping layers. A recipe applies one layer."""

from functools import partial

from draws import CHANNEL_ORDERS

KERAS_2_ACTIVATIONS = """
    elu exponential gelu hard_sigmoid leaky_relu linear log_softmax mish relu relu6 selu sigmoid silu
    softmax softplus softsign swish tanh
""".split()  # noqa: SIM905


def dense(draw):
    return draw.layers.Dense(draw.one_of(1, 5, 32), draw.activation(), draw.flag(0.8))(draw.tensor())


def einsum_dense(draw):
    equation, shape, output, bias = draw.one_of(
        ("ab,bc->ac", (4,), (5,), "c"),
        ("abc,cd->abd", (3, 4), (None, 5), "d"),
        ("abc,cd->abd", (3, 4), (3, 5), "bd"),
        ("abc,cde->abde", (3, 4), (None, 2, 5), "de"),
        ("abcd,cde->abe", (3, 2, 4), (None, 5), None),
        ("abc,dc->adb", (3, 4), (5, 3), "d"),
        ("...x,xy->...y", (3, 2, 4), (5,), "y"),
    )
    return draw.layers.EinsumDense(equation, output, draw.activation(), bias)(draw.input(*shape))


def affine_options(draw):
    return {"center": draw.flag(0.8), "scale": draw.flag(0.8), "epsilon": draw.one_of(1e-3, 0.2)}


def batch_normalization(draw):
    x = draw.tensor(2, 5)
    return draw.layers.BatchNormalization(draw.axis(len(x.shape)), **affine_options(draw))(x)


def some_axes(draw, x):
    return draw.one_of(-1, draw.axis(len(x.shape)), draw.axes(len(x.shape)))


def wide_tensor(draw):
    """Statistics of two numbers would be ill-conditioned."""
    return draw.input(*draw.integers(draw.integer(1, 3), 4, 6))


def layer_normalization(draw):
    x = wide_tensor(draw)
    return draw.layers.LayerNormalization(some_axes(draw, x), **affine_options(draw))(x)


def group_normalization(draw):
    order = draw.one_of(*CHANNEL_ORDERS)
    axis = -1 if order == "channels_last" else 1
    layer = draw.layers.GroupNormalization(draw.one_of(1, 2, 3, -1), axis, **affine_options(draw))
    return layer(draw.image(draw.integers(draw.integer(1, 2), 4, 5), 6, order, draw.is_keras_3))


def unit_normalization(draw):
    x = draw.tensor()
    return draw.layers.UnitNormalization(some_axes(draw, x))(x)


def rms_normalization(draw):
    x = wide_tensor(draw)
    return draw.layers.RMSNormalization(draw.one_of(-1, [-2, -1][3 - min(len(x.shape), 3) :]), 0.1)(x)


def normalization(draw):
    x = draw.tensor()
    axis = draw.one_of(None, some_axes(draw, x), some_axes(draw, x))
    options = {"invert": draw.flag(0.3)}
    if axis in (None, -1) and draw.flag():
        shape = x.shape[-1] if axis else ()
        options["mean"] = draw.random.standard_normal(shape).tolist()
        options["variance"] = draw.random.uniform(0.2, 3, shape).tolist()
    return draw.layers.Normalization(axis, **options)(x)


def rescaling(draw):
    by_channel = [[draw.real(-2, 2) for _ in range(3)] for _ in range(2)]
    scale, offset = draw.one_of((1 / 255, 0.0), (draw.real(0.5, 2), -1), (by_channel[0], 0.5), by_channel)
    pixels = draw.random.integers(0, 256, (3, 4, 2, 3)).astype(draw.one_of("float32", "uint8"))
    return draw.layers.Rescaling(scale, offset)(draw.given(pixels))


def activation_names(keras):
    if not hasattr(keras, "ops"):
        return KERAS_2_ACTIVATIONS
    return sorted(
        {name for name in dir(keras.activations) if not name.startswith("_")}
        # `threshold` needs arguments, which a layer cannot give it.
        - {"get", "serialize", "deserialize", "threshold"}
    )


def activation(draw, name=None):
    """The input reaches past the corners of the clipped functions."""
    name = name or draw.one_of(*activation_names(draw.keras))
    return draw.layers.Activation(name)(draw.given(4 * draw.noise(3, 4, 6)))


def relu(draw):
    options = draw.one_of(None, 6.0, 1.5), draw.one_of(0.0, 0.0, 0.2), draw.one_of(0.0, 0.0, 0.7)
    return draw.layers.ReLU(*options)(draw.given(4 * draw.noise(3, 4, 6)))


def with_slope(draw, name):
    return getattr(draw.layers, name)(*draw.one_of([], [draw.real(0.05, 2)]))(draw.tensor())


def prelu(draw):
    return draw.layers.PReLU(shared_axes=draw.one_of(None, [1], [1, 2], [2, 3]))(draw.input(3, 4, 2))


def softmax(draw):
    x = draw.tensor()
    return draw.layers.Softmax(some_axes(draw, x))(x)


def merge(draw, name):
    count = 2 if name == "Subtract" else draw.integer(2, 3)
    if draw.flag(0.3):
        steps = [draw.masked_sequence(5, 3) for _ in range(count - 1)] + [
            (draw.masked_sequence if draw.flag() else draw.sequence)(5, 3)
        ]
        merged = getattr(draw.layers, name)()(steps)
        return [merged, draw.layers.GlobalAveragePooling1D()(merged)]
    # Keras broadcasts an input of lower rank by adding axes after the batch's.
    shapes = [
        (3, 4, 2),
        *(draw.one_of((3, 4, 2), (1, 1, 2), (3, 4, 1), (2,), (4, 2)) for _ in range(count - 1)),
    ]
    return getattr(draw.layers, name)()([draw.input(*shape) for shape in shapes[:: draw.one_of(1, -1)]])


def concatenate(draw):
    if draw.flag(0.3):
        axis = draw.one_of(1, -1)
        joined = draw.layers.Concatenate(axis)([draw.masked_sequence(5, 3), draw.masked_sequence(5, 3)])
        return [joined, draw.layers.GlobalAveragePooling1D()(joined)]
    shape = list(draw.integers(draw.integer(1, 3), 2, 4))
    axis = draw.axis(len(shape) + 1)
    parts = []
    for _ in range(draw.integer(2, 3)):
        shape[axis - 1 if axis > 0 else axis] = draw.integer(1, 4)
        parts.append(draw.input(*shape))
    return draw.layers.Concatenate(axis)(parts)


def dot(draw):
    left, right, axes = draw.one_of(
        ((4,), (4,), 1),
        ((3, 4), (5, 4), -1),
        ((4, 3), (4, 5), 1),
        ((3, 4), (4, 5), (2, 1)),
        ((4, 3), (5, 4), (1, 2)),
        ((3, 4), (4,), (2, 1)),
        ((4,), (3, 4), (1, 2)),
        ((2, 4, 3), (5, 4), (2, 2)),
    )
    return draw.layers.Dot(axes, normalize=draw.flag())([draw.input(*left), draw.input(*right)])


def reshape(draw):
    target = draw.one_of((24,), (-1,), (6, 4), (-1, 2), (2, -1, 3), (1, 4, 3, 2))
    return draw.layers.Reshape(target)(
        draw.input(3, 4, 2, open_axes=[1] if -1 in target and draw.flag() else [])
    )


def flatten(draw):
    return draw.layers.Flatten(draw.one_of(*CHANNEL_ORDERS))(draw.tensor(2, 5))


def permute(draw):
    x = draw.tensor(3, 5)
    return draw.layers.Permute([int(axis) for axis in draw.random.permutation(range(1, len(x.shape)))])(x)


MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum")

RECIPES = {
    "Dense": dense,
    "EinsumDense": einsum_dense,
    "BatchNormalization": batch_normalization,
    "LayerNormalization": layer_normalization,
    "GroupNormalization": group_normalization,
    "UnitNormalization": unit_normalization,
    "RMSNormalization": rms_normalization,
    "Normalization": normalization,
    "Rescaling": rescaling,
    "Activation": activation,
    "ReLU": relu,
    "LeakyReLU": partial(with_slope, name="LeakyReLU"),
    "ELU": partial(with_slope, name="ELU"),
    "PReLU": prelu,
    "Softmax": softmax,
    **{name: partial(merge, name=name) for name in MERGES},
    "Concatenate": concatenate,
    "Dot": dot,
    "Reshape": reshape,
    "Flatten": flatten,
    "Permute": permute,
    "RepeatVector": lambda draw: draw.layers.RepeatVector(draw.integer(1, 4))(draw.input(3)),
    "Identity": lambda draw: draw.layers.Identity()(draw.tensor()),
}
