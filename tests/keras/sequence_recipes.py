"""Random recurrent and attention layers, with and without masks. A recipe applies one layer to new inputs."""

from functools import partial

from draws import BATCH

RECURRENT = ("SimpleRNN", "GRU", "LSTM")


def any_sequence(draw, steps=5, features=3):
    return (draw.masked_sequence if draw.flag(0.4) else draw.sequence)(steps, features)


def cell_options(draw, name):
    options = {"use_bias": draw.flag(0.8), "dropout": draw.one_of(0, 0, 0.2)}
    if draw.flag(0.3):
        options["activation"] = draw.one_of("relu", "softsign", "sigmoid", "elu", None)
    if name != "SimpleRNN" and draw.flag(0.3):
        options["recurrent_activation"] = draw.one_of("hard_sigmoid", "hard_sigmoid", "tanh")
    if name == "GRU":
        options["reset_after"] = draw.flag()
    return options


def run_options(draw):
    return {"return_sequences": draw.flag(), "return_state": draw.flag(0.3), "go_backwards": draw.flag(0.3)}


def first_states(draw, name, *units):
    if draw.flag(0.7):
        return {}
    return {"initial_state": [draw.input(size) for size in units for _ in range(2 if name == "LSTM" else 1)]}


def recurrent(draw, name):
    options = cell_options(draw, name) | run_options(draw) | {"zero_output_for_mask": draw.flag(0.3)}
    # A few rectified units may all be zero, which would leave nothing to compare.
    units = 8 if options.get("activation") == "relu" else draw.integer(1, 6)
    sequence = any_sequence(draw)
    # Unrolled, the JAX back end alone ignores zero_output_for_mask.
    may_unroll = bool(sequence.shape[1]) and not options["zero_output_for_mask"]
    layer = getattr(draw.layers, name)(units, unroll=may_unroll and draw.flag(0.3), **options)
    return layer(sequence, **first_states(draw, name, units))


def of_a_cell(draw):
    name = draw.one_of(*RECURRENT)
    cell = getattr(draw.layers, f"{name}Cell")(4, **cell_options(draw, name))
    return draw.layers.RNN(cell, **run_options(draw))(any_sequence(draw))


def bidirectional(draw):
    name, merge = draw.one_of(*RECURRENT), draw.one_of("concat", "concat", "sum", "mul", "ave", None)
    options = run_options(draw) | {"go_backwards": False}
    forward = getattr(draw.layers, name)(4, **options, **cell_options(draw, name))
    backward = None
    if merge in ("concat", None) and draw.flag(0.4):
        backward = getattr(draw.layers, name)(
            3, **options | {"go_backwards": True}, **cell_options(draw, name)
        )
    layer = draw.layers.Bidirectional(forward, merge, backward_layer=backward)
    return layer(any_sequence(draw), **first_states(draw, name, 4, 3 if backward else 4))


def time_distributed(draw):
    layers = draw.layers

    def network():
        stem = [draw.keras.Input((4, 4, 2)), layers.Conv2D(3, 2), layers.BatchNormalization()]
        return draw.keras.Sequential([*stem, layers.Flatten(), layers.Dense(2)])

    make, shape = draw.one_of(
        (lambda: layers.Dense(4, activation="softmax"), (3,)),
        (lambda: layers.Conv2D(3, 2, strides=2, padding="same"), (5, 4, 2)),
        (layers.MaxPooling2D, (5, 4, 2)),
        (layers.BatchNormalization, (4, 2)),
        (layers.Flatten, (3, 2)),
        (lambda: layers.GRU(3), (4, 2)),
        (network, (4, 4, 2)),
    )
    return layers.TimeDistributed(make())(draw.input(2, *shape, open_axes=draw.one_of([], [1])))


def embedding(draw):
    tokens = draw.random.integers(0, 11, (BATCH, *draw.integers(draw.integer(1, 2), 2, 4)))
    # Keras's own default for an input is float32, and the layer converts it.
    return draw.layers.Embedding(11, 4)(draw.given(tokens.astype(draw.one_of("int32", "float32"))))


def masking(draw):
    sequence = draw.masked_sequence(5, 3)
    return [sequence, draw.layers.GlobalAveragePooling1D(keepdims=draw.flag())(sequence)]


def multi_head_attention(draw):
    options = {
        "value_dim": draw.one_of(None, 5),
        "use_bias": draw.flag(0.8),
        "dropout": draw.one_of(0.0, 0.1),
        "output_shape": draw.one_of(None, None, (6,), (2, 3)),
    }
    if options["value_dim"]:
        options["dropout"] = 0.1  # Without it Keras calls JAX's own attention, which needs equal widths.
    call = {"return_attention_scores": draw.flag(0.2)}
    if draw.flag(0.25):
        options["attention_axes"] = draw.one_of(None, (1,), (2,), (1, 2))
        query = value = draw.input(3, 4, 5)
    else:
        query = any_sequence(draw, 5, 4)
        value = query if draw.flag() else any_sequence(draw, 6, 3)
        steps = 5 if value is query else 6
        call["use_causal_mask"] = draw.flag(0.3)
        if value.shape[1] and draw.flag(0.3):
            call["key"] = draw.input(steps, 2)
        if draw.flag(0.3):
            call["attention_mask"] = draw.given(draw.random.random((BATCH, 5, steps)) < 0.7)
        if draw.is_keras_3:
            options |= {"use_gate": draw.flag(0.2), "sliding_window": draw.one_of(None, None, None, 2)}
    return draw.layers.MultiHeadAttention(draw.integer(1, 3), 4, **options)(query, value, **call)


def single_head_attention(draw, name):
    options = {"score_mode": draw.one_of("dot", "concat")} if name == "Attention" else {}
    parts = [any_sequence(draw, 5, 4), any_sequence(draw, 6, 4)]
    if parts[1].shape[1] and draw.flag(0.3):
        parts.append(draw.input(6, 4))
    layer = getattr(draw.layers, name)(use_scale=draw.flag(), **options)
    return layer(parts, use_causal_mask=draw.flag(0.3), return_attention_scores=draw.flag(0.3))


RECIPES = {
    **{name: partial(recurrent, name=name) for name in RECURRENT},
    "RNN": of_a_cell,
    "Bidirectional": bidirectional,
    "TimeDistributed": time_distributed,
    "Embedding": embedding,
    "Masking": masking,
    "MultiHeadAttention": multi_head_attention,
    **{name: partial(single_head_attention, name=name) for name in ("Attention", "AdditiveAttention")},
}
