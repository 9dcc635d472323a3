"""Whole models, in each of the ways that Keras lets layers be put together."""

import plain_recipes
import sequence_recipes
import window_recipes
from draws import CHANNEL_ORDERS, Draw, blank_weights, flat

RECIPES = plain_recipes.RECIPES | window_recipes.RECIPES | sequence_recipes.RECIPES


def side_by_side(draw, recipe, count):
    """Independent draws of a recipe share one model, and so the cost of starting Keras and Tenon."""
    outputs = flat([recipe(draw) for _ in range(count)])
    return draw.keras.Model(draw.placeholders, outputs)


def image_layers(draw, order):
    layers, axis = draw.layers, -1 if order == "channels_last" else 1
    same = {"padding": "same", "data_format": order}
    choices = (
        lambda: layers.Conv2D(draw.one_of(3, 8, 16), draw.integer(1, 3), draw.integer(1, 2), **same),
        lambda: layers.DepthwiseConv2D(3, draw.integer(1, 2), depth_multiplier=draw.integer(1, 2), **same),
        lambda: layers.SeparableConv2D(8, 3, activation="relu", **same),
        lambda: layers.Conv2DTranspose(4, draw.integer(2, 3), 2, **same),
        lambda: layers.BatchNormalization(axis),
        lambda: layers.LayerNormalization(axis, epsilon=0.1),
        lambda: layers.Activation(draw.one_of("relu", "swish", "gelu")),
        layers.PReLU,
        lambda: layers.MaxPooling2D(draw.integer(2, 3), draw.integer(1, 2), **same),
        lambda: layers.AveragePooling2D(draw.integer(2, 3), draw.integer(1, 2), **same),
        lambda: layers.ZeroPadding2D(((0, 1), (2, 1)), order),
        lambda: layers.UpSampling2D((1, 2), order),
        lambda: layers.Dense(5),
        lambda: layers.Dropout(0.5),
    )
    return [choices[0](), *(draw.one_of(*choices)() for _ in range(draw.integer(4, 8)))]


def sequential(draw):
    order = draw.one_of(*CHANNEL_ORDERS)
    image = draw.image(draw.integers(2, 6, 9), 3, order, may_be_open=False)
    body = image_layers(draw, order)
    gather = draw.one_of(draw.layers.Flatten, draw.layers.GlobalAveragePooling2D)(data_format=order)
    return draw.keras.Sequential([image, *body, gather, draw.layers.Dense(6)])


def branching(draw):
    """Each tensor may be read by several later layers, whose channel orders need not agree."""
    layers = draw.layers
    tensors = [draw.input(6, 6, 6)]
    for _ in range(draw.integer(6, 10)):
        x, y = tensors[-1], draw.one_of(*tensors)
        same = {"padding": "same", "data_format": draw.one_of(*CHANNEL_ORDERS)}
        kind = draw.integer(0, 5)
        if kind == 0:
            x = draw.one_of(layers.Add, layers.Maximum, layers.Average)()([x, y])
        elif kind == 1:
            x = layers.Conv2D(6, 1)(layers.Concatenate()([x, y]))
        elif kind == 2:
            gate = layers.Dense(6, "sigmoid")(layers.GlobalAveragePooling2D(keepdims=draw.flag())(y))
            x = layers.Multiply()([x, gate])
        elif kind == 3:
            x = layers.Permute(draw.one_of((3, 1, 2), (2, 1, 3)))(layers.AveragePooling2D(2, 1, **same)(x))
        else:
            x = layers.BatchNormalization(draw.axis(4))(layers.Conv2D(6, draw.integer(2, 3), **same)(x))
            x = layers.ReLU(draw.one_of(None, 2.0))(x)
        tensors.append(x)
    return draw.keras.Model(tensors[0], [tensors[-1], tensors[3]])


def nested(draw):
    """Frozen layers change the order in which an HDF5 file lists a nested model's weights."""
    keras, layers = draw.keras, draw.layers

    def block():
        parts = [
            layers.Dense(4, "tanh"),
            layers.BatchNormalization(),
            layers.Dense(4),
            layers.BatchNormalization(),
        ]
        for part in parts:
            part.trainable = draw.flag(0.6)
        return keras.Sequential([keras.Input((4,)), *parts])

    left, right = keras.Input((4,)), keras.Input((4,))
    first, second = block(), block()
    if draw.flag():
        first.trainable = False
        first.layers[-1].trainable = draw.flag()  # As in fine-tuning.
    total = layers.Add()([first(left), layers.Dense(4, trainable=draw.flag())(right)])
    middle = keras.Model([left, right], [second(total), layers.BatchNormalization()(total)])
    if draw.flag(0.3):
        middle.trainable = False
        second.layers[2].trainable = draw.flag()
    x, y = draw.input(4), draw.input(4)
    once = middle([x, y])
    twice = middle([once[1], x])
    return keras.Model([x, y], [layers.Dense(3)(twice[0]), once[0], twice[1]])


def shared_layers(draw):
    """One layer is called at several depths, on its own results, and in and outside a nested model."""
    keras, layers = draw.keras, draw.layers
    dense, norm = layers.Dense(4, "tanh"), layers.BatchNormalization()
    dense(keras.Input((4,)))  # A call that is no part of the model.
    inner_input = keras.Input((4,))
    # Keras 2 cannot load its own file of a layer that two models share.
    inner = keras.Model(inner_input, layers.Dense(4)(dense(inner_input) if draw.is_keras_3 else inner_input))
    x, y = draw.input(4), draw.input(4)
    z = dense(norm(dense(x)))
    for _ in range(draw.integer(1, 3)):
        z = draw.one_of(dense, norm, inner)(z)
    return keras.Model([x, y], layers.Concatenate()([inner(z), norm(dense(y))]))


def dictionaries(draw):
    """The keys are not in the order of their making."""
    layers = draw.layers
    inputs = {name: draw.input(3, name=name) for name in ("title", "body", "tags")}
    hidden = layers.Concatenate()(list(inputs.values()))
    outputs = {name: layers.Dense(2, name=name)(hidden) for name in ("priority", "department")}
    return draw.keras.Model(inputs, outputs)


def nested_by_name(draw):
    """A nested model is called with a dictionary, whether or not it was made with one."""
    keras, layers = draw.keras, draw.layers
    late, early = keras.Input((3,), name="late"), keras.Input((3,), name="early")
    outputs = {"second": layers.Dense(2)(late), "first": layers.Dense(2)(early)}
    inner = keras.Model(draw.one_of([late, early], {"late": late, "early": early}), outputs)
    results = inner({"late": draw.input(3), "early": draw.input(3)})
    return keras.Model(draw.placeholders, layers.Subtract()([results["second"], results["first"]]))


def text_classifier(draw):
    """A mask must pass through each layer, and into a nested model."""
    keras, layers = draw.keras, draw.layers
    tokens = draw.given((draw.random.integers(1, 20, (3, 6)) * draw.gaps(6)).astype("int32"), [1])
    choices = (
        lambda: layers.Dense(4, "tanh"),
        lambda: layers.Dropout(0.2),
        lambda: layers.LayerNormalization(epsilon=0.1),
        layers.BatchNormalization,
        lambda: layers.Activation("elu"),
        layers.LeakyReLU,
        lambda: layers.Conv1D(4, 3, padding="same"),
        lambda: layers.TimeDistributed(layers.Dense(4)),
        lambda: layers.Bidirectional(layers.GRU(2, return_sequences=True)),
        lambda: layers.LSTM(4, return_sequences=True, go_backwards=draw.flag()),
        lambda: keras.Sequential([keras.Input((None, 4)), layers.SimpleRNN(4, return_sequences=True)]),
    )
    body = [draw.one_of(*choices)() for _ in range(3)]
    last = layers.LSTM(3) if draw.flag() else layers.GlobalAveragePooling1D()
    return keras.Sequential([tokens, layers.Embedding(20, 4, mask_zero=True), *body, last, layers.Dense(2)])


def encoder_decoder(draw):
    layers = draw.layers
    _, *states = layers.LSTM(4, return_state=True)(draw.masked_sequence(5, 3))
    decoded = layers.LSTM(4, return_sequences=True)(draw.masked_sequence(4, 2), initial_state=states)
    return draw.keras.Model(draw.placeholders, layers.Dense(5, "softmax")(decoded))


def transformer(draw):
    layers = draw.layers
    x = sequence_recipes.any_sequence(draw, 6, 8)
    for _ in range(2):
        attended = layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=draw.flag())
        x = layers.LayerNormalization()(layers.Add()([x, attended]) if draw.flag() else x + attended)
        x = layers.LayerNormalization()(layers.Add()([x, layers.Dense(8)(layers.Dense(16, "gelu")(x))]))
    return draw.keras.Model(draw.placeholders, [x, layers.GlobalAveragePooling1D()(x)])


def arithmetic(draw):
    """Python's operators on symbolic tensors, which Keras saves as nodes of their own."""
    x, y = draw.input(4, 3), draw.input(4, 3)
    row = draw.noise(3)
    outputs = [
        x + y,
        x - 1.5,
        2 - x,
        x * y * 0.5,
        x / (abs(y) + 1),
        -x,
        x**2,
        x * row,
        x[:, 1],
        x[:, ::-1, 1:],
    ]
    return draw.keras.Model([x, y], [*outputs, x[..., -1], x[:, None, :3:2]])


def every_activation(draw):
    outputs = [plain_recipes.activation(draw, name) for name in plain_recipes.activation_names(draw.keras)]
    return draw.keras.Model(draw.placeholders, outputs)


TRAINING_ONLY = {
    **dict.fromkeys(("Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"), (0.3,)),
    **dict.fromkeys(("SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D"), (0.3,)),
    **dict.fromkeys(("RandomBrightness", "RandomContrast", "RandomRotation", "RandomZoom"), (0.3,)),
    **dict.fromkeys(("RandomColorDegeneration", "RandomHue", "RandomSaturation", "RandomSharpness"), (0.3,)),
    **dict.fromkeys(("RandomTranslation", "RandomShear", "ActivityRegularization"), (0.2, 0.3)),
    **dict.fromkeys(("RandomElasticTransform", "RandomErasing", "RandomGaussianBlur"), (1.0,)),
    **dict.fromkeys(("RandomGrayscale", "RandomInvert", "RandomPerspective"), (1.0,)),
    "RandomColorJitter": ((0, 255), 0.3, 0.3),
    "RandomFlip": (),
}


def training_only(draw):
    images = {rank: draw.input(*[4] * rank, 3) for rank in (1, 2, 3)}
    outputs = [
        getattr(draw.layers, name)(*arguments)(images[{"1D": 1, "3D": 3}.get(name[-2:], 2)])
        for name, arguments in TRAINING_ONLY.items()
        if hasattr(draw.layers, name)
    ]
    return draw.keras.Model(draw.placeholders, outputs)


NETWORKS = {
    network.__name__: network
    for network in (
        sequential,
        branching,
        nested,
        shared_layers,
        dictionaries,
        nested_by_name,
        text_classifier,
        encoder_decoder,
        transformer,
        arithmetic,
        every_activation,
        training_only,
    )
}


def random_case(keras, name, seed, count=1):
    """`name` is that of a network, or of a layer, of which the model then holds `count`."""
    draw = Draw(keras, name, seed)
    with blank_weights(keras):
        model = NETWORKS[name](draw) if name in NETWORKS else side_by_side(draw, RECIPES[name], count)
    return draw.case(model)
