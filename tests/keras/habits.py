"""Less usual ways in which people build models. Each function gives one small model."""

import keras
import numpy as np
from draws import BATCH
from keras import layers


def functional(draw, *outputs):
    return keras.Model(draw.placeholders, list(outputs))


def built_later(draw):
    model = keras.Sequential([layers.Dense(3, "tanh"), layers.Dense(2)])
    model.build((None, 4))
    draw.arrays[id(model.inputs[0])] = draw.noise(BATCH, 4)
    return model


def starts_with_a_model(draw):
    stem = keras.Sequential([keras.Input((4,)), layers.Dense(3, "tanh")])
    model = keras.Sequential([stem, layers.Dense(2)])
    model.build((None, 4))
    draw.arrays[id(model.inputs[0])] = draw.noise(BATCH, 4)
    return model


def fixed_batch(draw):
    x = keras.Input((5, 2), batch_size=BATCH)
    draw.arrays[id(x)] = draw.noise(BATCH, 5, 2)
    return keras.Model(x, layers.LSTM(3)(x))


def repeated_and_passed_outputs(draw):
    x = draw.input(4)
    y = layers.Dense(2)(x)
    return functional(draw, y, x, y, layers.Identity()(x))


def cut_from_the_middle(draw):
    first = layers.Dense(4, "tanh")(keras.Input((3,)))
    model = keras.Model(first, layers.Dense(2)(layers.Dense(4, "tanh")(first)))
    draw.arrays[id(model.inputs[0])] = draw.noise(BATCH, 4)
    return model


def same_names_in_two_models(draw):
    """The layers are alike in all but their weights."""

    def tower(name):
        return keras.Sequential([keras.Input((4,)), layers.Dense(4, name="dense")], name=name)

    x = draw.input(4)
    return functional(draw, layers.Subtract()([tower("left")(x), tower("right")(x)]))


def a_model_shared_by_two_models(draw):
    encoder = keras.Sequential([keras.Input((4,)), layers.Dense(4, "tanh"), layers.BatchNormalization()])
    heads = [keras.Sequential([keras.Input((4,)), encoder, layers.Dense(2)]) for _ in range(2)]
    x = draw.input(4)
    return functional(draw, *(head(x) for head in heads), encoder(x))


def a_layer_shared_with_a_wrapper(draw):
    dense = layers.Dense(3)
    return functional(draw, layers.TimeDistributed(dense)(draw.input(2, 4)), dense(draw.input(4)))


def frozen_base(draw):
    base = keras.Sequential(
        [keras.Input((4,)), layers.Dense(4), layers.BatchNormalization(), layers.Dense(4)]
    )
    base.trainable = False
    return functional(draw, layers.Dense(2)(base(draw.input(4), training=False)))


def layers_as_activations(draw):
    x = draw.input(4)
    activations = (layers.LeakyReLU(0.1), layers.ReLU(0.5), keras.activations.gelu, keras.ops.relu)
    return functional(draw, *(layers.Dense(3, activation)(x) for activation in activations))


def activations_as_functions(draw):
    x, functions = 3 * draw.input(4, 6), keras.activations
    plain = (functions.gelu, functions.hard_sigmoid, functions.softmax)
    others = functions.relu(x, 0.1, 2.0, 0.5), functions.elu(x, 0.3), functions.softmax(x, 1)
    return functional(draw, *(function(x) for function in plain), *others)


def low_rank_adapters(draw):
    parts = [layers.Embedding(9, 4, lora_rank=2), layers.Dense(3, lora_rank=2)]
    return keras.Sequential([draw.given(draw.random.integers(0, 9, (BATCH, 5), np.int32)), *parts])


def given_masks(draw):
    x, mask = draw.input(5, 3), draw.given(draw.gaps(5))
    recurrent = layers.Bidirectional(layers.GRU(2, return_sequences=True))(x, mask=mask)
    average = layers.GlobalAveragePooling1D()(x, mask=mask)
    return functional(
        draw, layers.LSTM(2)(x, mask=mask), recurrent, average, layers.Softmax()(x[..., 0], mask)
    )


def a_sample_without_steps(draw):
    tokens = np.array([[3, 1, 0], [0, 0, 0], [0, 0, 2]], np.int32)
    x = layers.Embedding(4, 4, mask_zero=True)(draw.given(tokens))
    both_ways = layers.Bidirectional(layers.SimpleRNN(2))
    return functional(draw, layers.GRU(2)(x), both_ways(x), layers.MultiHeadAttention(2, 2)(x, x))


def sentences_of_words(draw):
    tokens = draw.given(draw.random.integers(0, 3, (BATCH, 2, 4), np.int32))
    sentence = keras.Sequential([keras.Input((4,)), layers.Embedding(3, 4, mask_zero=True), layers.GRU(3)])
    return functional(draw, layers.GRU(2)(layers.TimeDistributed(sentence)(tokens)))


def backwards_first(draw):
    x = draw.input(5, 3)
    wrapped = layers.Bidirectional(layers.RNN(layers.GRUCell(2), return_sequences=True))
    forward, backward = (layers.LSTM(2, return_sequences=True, go_backwards=flag) for flag in (True, False))
    return functional(draw, wrapped(x), layers.Bidirectional(forward, backward_layer=backward)(x))


def integer_inputs(draw):
    counts, x = draw.given(draw.random.integers(1, 9, (BATCH, 4), np.int32)), draw.input(4)
    pixels = draw.given(draw.random.integers(0, 256, (BATCH, 4, 4, 2), np.uint8))
    merged = layers.Concatenate()([counts, x]), layers.Multiply()([counts, x])
    return functional(draw, layers.Dense(2)(counts), *merged, layers.Normalization()(pixels))


def one_number_for_each_sample(draw):
    users = draw.given(draw.random.integers(0, 9, BATCH, np.int32))
    return functional(draw, layers.Embedding(9, 3)(users), layers.Flatten()(draw.input()))


def rare_settings(draw):
    x = draw.input(6, 4)
    causal = layers.Conv1D(2, 3, dilation_rate=2, padding="causal", data_format="channels_first")
    renormalised = layers.BatchNormalization(renorm=True)
    return functional(draw, causal(x), layers.LayerNormalization(rms_scaling=True)(x), renormalised(x))


def unusual_names(draw):
    x = draw.input(4, name="größe in cm")
    return functional(draw, layers.Dense(2, name="a.b:0")(layers.Dense(3, name="<层 1>")(x)))


def compiled_for_training(draw):
    model = keras.Sequential(
        [draw.input(4), layers.Dense(3, kernel_regularizer="l2", kernel_constraint="non_neg")]
    )
    model.compile("adam", "mse", metrics=["mae"])
    model.optimizer.build(model.trainable_variables)
    return model


HABITS = {
    name: value
    for name, value in list(globals().items())
    if getattr(value, "__module__", None) == __name__ and value is not functional
}
