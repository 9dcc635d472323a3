"""Writes keras2/*.npz: seeded models as Keras 2 saves them, each with its inputs and Keras 2's outputs.

It needs the packages tensorflow and tf_keras, which the tests do not. Run it in an environment of its own.
"""

import tempfile
from pathlib import Path

import networks
import numpy as np
import tensorflow as tf
import tf_keras as keras
from draws import Draw

FOLDER = Path(__file__).with_name("keras2")
# What Keras 2 saves or computes in its own way, and a seed for which TensorFlow can run it on a CPU.
CHOSEN = {
    "nested": 2,
    "shared_layers": 0,
    "text_classifier": 1,
    "encoder_decoder": 0,
    "transformer": 0,
    "arithmetic": 0,
    "every_activation": 0,
    "Bidirectional": 1,
    "Multiply": 1,
    "DepthwiseConv2D": 0,
}


def tensorflow_functions():
    draw = Draw(keras, "tensorflow_functions")
    x, y = keras.layers.Conv2D(6, 1)(draw.input(4, 5, 3)), draw.input(4, 5, 6)
    outputs = [
        tf.nn.relu6(x + 3) * (1 / 6),
        tf.nn.gelu(x),
        tf.nn.leaky_relu(x, 0.1),
        tf.nn.softmax(x, axis=1),
        tf.math.rsqrt(tf.square(x) + 1),
        tf.clip_by_value(x, -0.5, 1),
        tf.reduce_mean(x, [1, 2], keepdims=True),
        tf.reduce_max(x, axis=-1),
        tf.concat([x, y], 2),
        tf.stack([x, y], axis=1),
        tf.transpose(x, [0, 3, 1, 2]),
        tf.reshape(x, [-1, 20, 6]),
        tf.squeeze(tf.expand_dims(x, 1), axis=1),
        tf.pad(x, [[0, 0], [1, 0], [0, 2], [0, 0]]),
        tf.matmul(x, y, transpose_b=True),
        tf.cast(x > y, tf.float32),
        keras.layers.ThresholdedReLU(0.4)(x),
    ]
    return draw.case(keras.Model(draw.placeholders, outputs))


def write(name, case):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.h5"
        case.model.save(path)
        arrays = {"model": np.fromfile(path, np.uint8)}
    arrays |= {f"input_{number}": array for number, array in enumerate(case.inputs)}
    arrays |= {f"output_{number}": array for number, array in enumerate(case.expected())}
    np.savez_compressed(FOLDER / f"{name}.npz", **arrays)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write("tensorflow_functions", tensorflow_functions())
    for name, seed in CHOSEN.items():
        write(name, networks.random_case(keras, name, seed, count=2))
