"""Seeded choices, inputs and weights for Keras models. It works with Keras 3 and with Keras 2."""

import contextlib
import math
import zlib
from dataclasses import dataclass
from unittest import mock

import numpy as np

BATCH = 3
CHANNEL_ORDERS = ("channels_last", "channels_first")


@dataclass
class Case:
    model: object
    inputs: list
    """Arrays, in the order of `model.inputs`."""

    def expected(self):
        """Keras's outputs, in the order of `model.outputs`."""
        return [np.asarray(output) for output in flat(self.model.predict_on_batch(self.arguments()))]

    def arguments(self):
        structure = None if type(self.model).__name__ == "Sequential" else self.model.input
        if isinstance(structure, dict):
            return dict(zip(sorted(structure), self.inputs, strict=True))
        return self.inputs if isinstance(structure, list | tuple) else self.inputs[0]


def flat(nest):
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest)]
    return [leaf for part in nest for leaf in flat(part)] if isinstance(nest, list | tuple) else [nest]


@contextlib.contextmanager
def blank_weights(keras):
    """JAX compiles an initialiser anew for each shape, which would take most of the suite's time."""

    def zeros(_, shape, dtype=None):
        return np.zeros(shape, dtype or "float32")

    names = (
        "VarianceScaling",
        "Orthogonal",
        "RandomUniform",
        "RandomNormal",
        "TruncatedNormal",
        "Zeros",
        "Ones",
    )
    with contextlib.ExitStack() as patches:
        for name in names if hasattr(keras, "ops") else ():
            patches.enter_context(mock.patch.object(getattr(keras.initializers, name), "__call__", zeros))
        yield


class Draw:
    def __init__(self, keras, *seed):
        self.keras = keras
        self.layers = keras.layers
        self.is_keras_3 = hasattr(keras, "ops")
        self.random = np.random.default_rng(zlib.crc32(repr(seed).encode()))
        self.placeholders = []
        self.arrays = {}

    def one_of(self, *choices):
        return choices[self.random.integers(len(choices))]

    def flag(self, chance=0.5):
        return bool(self.random.random() < chance)

    def integer(self, low, high):
        return int(self.random.integers(low, high + 1))

    def integers(self, count, low, high):
        return tuple(self.integer(low, high) for _ in range(count))

    def real(self, low, high):
        return round(float(self.random.uniform(low, high)), 3)

    def axis(self, rank):
        """Any but the batch's, counted from either end."""
        return self.integer(1, rank - 1) - self.one_of(0, rank)

    def axes(self, rank):
        chosen = self.random.choice(range(1, rank), self.integer(1, rank - 1), replace=False)
        offset = self.one_of(0, rank)
        return sorted(int(axis) - offset for axis in chosen)

    def activation(self):
        return self.one_of(None, None, "tanh", "sigmoid", "elu", "swish", "softplus")

    def noise(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def given(self, array, open_axes=(), name=None):
        """A model input that will be fed the array."""
        shape = [None if axis in open_axes else extent for axis, extent in enumerate(array.shape)]
        placeholder = self.keras.Input(shape[1:], dtype=array.dtype.name, name=name)
        self.placeholders.append(placeholder)
        self.arrays[id(placeholder)] = array
        return placeholder

    def input(self, *shape, open_axes=(), name=None):
        return self.given(self.noise(BATCH, *shape), open_axes, name)

    def tensor(self, low_rank=2, high_rank=4):
        return self.input(*self.integers(self.integer(low_rank, high_rank) - 1, 2, 5))

    def image(self, extents, channels, order, may_be_open=True):
        is_last = order == "channels_last"
        spatial = [axis + (1 if is_last else 2) for axis in range(len(extents))]
        shape = (*extents, channels) if is_last else (channels, *extents)
        return self.input(*shape, open_axes=spatial if may_be_open and self.flag(0.3) else ())

    def sequence(self, steps, features):
        return self.input(steps, features, open_axes=[1] if self.flag(0.3) else ())

    def gaps(self, steps):
        """A mask whose samples lack the end, the start and some of the middle."""
        present = np.ones((BATCH, steps), bool)
        present[0, -self.integer(1, 2) :] = False
        present[1, : self.integer(1, 2)] = False
        present[2, self.integer(1, steps - 2)] = False
        return present

    def masked_sequence(self, steps, features):
        """It carries a mask, from one of the two layers that make one."""
        present = self.gaps(steps)
        open_axes = [1] if self.flag(0.3) else ()
        if self.flag():
            tokens = (self.random.integers(1, 9, present.shape) * present).astype(np.int32)
            return self.layers.Embedding(9, features, mask_zero=True)(self.given(tokens, open_axes))
        filler = self.one_of(0.0, -1.5)
        values = np.where(present[..., None], self.noise(BATCH, steps, features), np.float32(filler))
        if features > 1:
            values[2, 0, 0] = filler  # A step is missing only if all its features are.
        return self.layers.Masking(filler)(self.given(values, open_axes))

    def weight(self, name, shape, gain):
        if "variance" in name:
            return self.random.uniform(0.5, 1.5, shape)
        if "gamma" in name or "scale" in name:
            return self.random.uniform(0.7, 1.3, shape) * self.random.choice([1, 1, 1, -1], shape)
        if "embeddings" in name:
            return self.random.standard_normal(shape)
        if "kernel" in name:
            is_depthwise = len(shape) == 4 and shape[-1] == 1
            terms = math.prod(shape[: -2 if is_depthwise else -1])
            return self.random.standard_normal(shape, np.float32) * (gain / math.sqrt(terms))
        return self.random.standard_normal(shape) * 0.3

    def case(self, model, gain=1.0):
        """Leaves no weight at a value, such as 0 or 1, that would hide its being dropped or misplaced."""
        for variable in model.weights:
            if "float" in str(variable.dtype):
                value = self.weight(variable.name.split("/")[-1], tuple(variable.shape), gain)
                variable.assign(np.asarray(value, np.float32))
        for layer in model._flatten_layers():
            if isinstance(layer, self.layers.Normalization):
                layer.finalize_state()
        return Case(model, [self.arrays[id(placeholder)] for placeholder in model.inputs])
