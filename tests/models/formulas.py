"""Operators as ONNX's specification words them, in NumPy and in double precision.

They decide where ONNX Runtime refuses a model or departs from the specification. ONNX's reference evaluator
runs the other operators; for these it lacks parameters or has faults of its own.
"""

from functools import partial

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator


class Window:
    def __init__(self, kernel, strides=None, dilations=None, pads=None, auto_pad="NOTSET", **_):
        rank = len(kernel)
        self.kernel, self.auto_pad = np.array(kernel), auto_pad
        self.strides, self.dilations = np.array(strides or [1] * rank), np.array(dilations or [1] * rank)
        self.low, self.high = np.reshape(pads or [0] * 2 * rank, (2, rank))
        self.span = (self.kernel - 1) * self.dilations + 1

    def share_padding(self, total):
        total = np.maximum(total, 0)
        self.low = total // 2 if self.auto_pad == "SAME_UPPER" else total - total // 2
        self.high = total - self.low

    def positions(self, extents, ceil_mode=0):
        extents = np.array(extents)
        if self.auto_pad.startswith("SAME"):
            self.share_padding((-(-extents // self.strides) - 1) * self.strides + self.span - extents)
        room = extents + self.low + self.high - self.span
        if not ceil_mode or self.auto_pad != "NOTSET":
            return room // self.strides + 1
        count = -(-room // self.strides) + 1
        return count - ((count - 1) * self.strides >= extents + self.low)

    def taps(self, positions, extents):
        """For each tap: its index, and for each position where it lands and whether that is in the input."""
        for tap in np.ndindex(*self.kernel):
            starts = tap * self.dilations - self.low
            places = np.moveaxis(np.indices(positions), 0, -1) * self.strides + starts
            yield tap, places, ((places >= 0) & (places < extents)).all(-1)


def read(x, places):
    return x[(..., *np.moveaxis(np.clip(places, 0, np.array(x.shape[2:]) - 1), -1, 0))]


def with_bias(y, bias):
    return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))


def mix(x, matrices):
    """`matrices` is [groups, out, in]."""
    grouped = x.reshape(len(x), len(matrices), matrices.shape[2], -1)
    return (matrices @ grouped).reshape(len(x), -1, *x.shape[2:])


def conv(x, w, bias=None, group=1, **attributes):
    window = Window(w.shape[2:], **attributes)
    taps = window.taps(window.positions(x.shape[2:]), x.shape[2:])
    w = w.reshape(group, -1, *w.shape[1:])
    return [with_bias(sum(mix(read(x, at) * inside, w[(..., *tap)]) for tap, at, inside in taps), bias)]


def conv_transpose(x, w, bias=None, group=1, output_padding=0, output_shape=None, **attributes):
    window = Window(w.shape[2:], **attributes)
    whole = window.strides * (np.array(x.shape[2:]) - 1) + output_padding + window.span
    if output_shape is None and window.auto_pad.startswith("SAME"):
        output_shape = window.strides * x.shape[2:]
    if output_shape is None:
        output_shape = whole - window.low - window.high
    else:
        window.share_padding(whole - output_shape)
    y = np.zeros((len(x), group * w.shape[1], *output_shape))
    w = w.reshape(group, -1, *w.shape[1:]).swapaxes(1, 2)
    for tap, places, inside in window.taps(x.shape[2:], output_shape):
        y[(..., *places[inside].T)] += mix(x, w[(..., *tap)])[:, :, inside]
    return [with_bias(y, bias)]


def pool_terms(x, kernel_shape, ceil_mode=0, **attributes):
    window = Window(kernel_shape, **attributes)
    taps = window.taps(window.positions(x.shape[2:], ceil_mode), x.shape[2:])
    _, places, inside = map(np.array, zip(*taps, strict=True))
    return window, places, inside, read(x, places)


def max_pool(x, storage_order=0, **attributes):
    _, places, inside, terms = pool_terms(x, **attributes)
    terms = np.where(inside, terms, -np.inf)
    extents = x.shape[2:]
    offsets = np.ravel_multi_index(np.moveaxis(places, -1, 0), extents, "clip", "CF"[storage_order])
    planes = np.arange(x.shape[0] * x.shape[1]).reshape(*x.shape[:2], *[1] * offsets.ndim)
    indices = np.take_along_axis(planes * np.prod(extents) + offsets, terms.argmax(2, keepdims=True), 2)
    return [terms.max(2), indices[:, :, 0]]


def average_pool(x, count_include_pad=0, **attributes):
    window, places, inside, terms = pool_terms(x, **attributes)
    counted = (places < window.high + x.shape[2:]).all(-1) if count_include_pad else inside
    return [(terms * inside).sum(2) / counted.sum(0)]


def norm(x, p, axis):
    return (np.abs(x) ** p).sum(axis, keepdims=True) ** (1 / p)


def lp_pool(x, p=2, **attributes):
    _, _, inside, terms = pool_terms(x, **attributes)
    return [norm(terms * inside, p, 2)[:, :, 0]]


def lrn(x, size, alpha=1e-4, beta=0.75, bias=1.0):
    spans = (slice(max(0, c - (size - 1) // 2), c + size // 2 + 1) for c in range(x.shape[1]))
    squares = np.stack([(x[:, span] ** 2).sum(1) for span in spans], 1)
    return [x / (bias + alpha / size * squares) ** beta]


def group_norm(x, scale, bias, num_groups, epsilon=1e-5):
    groups = x.reshape(len(x), num_groups, -1)
    y = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + epsilon)
    return [with_bias(y.reshape(x.shape) * scale.reshape(-1, *[1] * (x.ndim - 2)), bias)]


ACTIVATIONS = {
    "Tanh": np.tanh,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Relu": lambda x: np.maximum(x, 0),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "LeakyRelu": lambda alpha, x: np.where(x >= 0, x, alpha * x),
    "ThresholdedRelu": lambda alpha, x: np.where(x >= alpha, x, 0),
    "Elu": lambda alpha, x: np.where(x >= 0, x, alpha * np.expm1(x)),
    "Affine": lambda alpha, beta, x: alpha * x + beta,
    "ScaledTanh": lambda alpha, beta, x: alpha * np.tanh(beta * x),
    "HardSigmoid": lambda alpha, beta, x: np.clip(alpha * x + beta, 0, 1),
}


def activations_of(names, activation_alpha=(), activation_beta=(), **_):
    lists = [iter(activation_alpha), iter(activation_beta)]
    functions = [ACTIVATIONS[name] for name in names]
    counts = [0 if function is np.tanh else function.__code__.co_argcount - 1 for function in functions]
    return [partial(f, *map(next, lists[:count])) for f, count in zip(functions, counts, strict=True)]


def rnn_step(sums, from_state, h, c, peepholes, f, clip, **_):
    return f[0](clip(sums[0] + from_state(0, h))), c


def gru_step(sums, from_state, h, c, peepholes, f, clip, linear_before_reset=0, **_):
    z, r = (f[0](clip(sums[gate] + from_state(gate, h))) for gate in (0, 1))
    memory = r * from_state(2, h) if linear_before_reset else from_state(2, r * h)
    return (1 - z) * f[1](clip(sums[2] + memory)) + z * h, c


def lstm_step(sums, from_state, h, c, peepholes, f, clip, input_forget=0, **_):
    def gate(index, cell):
        return f[0](clip(sums[index] + from_state(index, h) + peepholes[index] * cell))

    keep = 1 - gate(0, c) if input_forget else gate(2, c)
    c = keep * c + gate(0, c) * f[1](clip(sums[3] + from_state(3, h)))
    return gate(1, c) * f[2](c), c


def recurrent(step, usual, x, w, r, b=None, lengths=None, h0=None, c0=None, p=None, **attributes):
    directions, hidden, limit = len(w), r.shape[2], attributes.pop("clip", np.inf)
    if attributes.get("layout"):
        x, h0, c0 = (None if value is None else value.swapaxes(0, 1) for value in (x, h0, c0))
    steps, batch, features = x.shape
    w, r = w.reshape(directions, -1, hidden, features), r.reshape(directions, -1, hidden, hidden)
    b = np.zeros((directions, 2, w.shape[1], hidden)) if b is None else b.reshape(directions, 2, -1, hidden)
    p = np.zeros((directions, 3, hidden)) if p is None else p.reshape(directions, 3, hidden)
    functions = activations_of(attributes.get("activations", usual * directions), **attributes)
    y, last = np.zeros((steps, directions, batch, hidden)), np.zeros((2, directions, batch, hidden))
    clip = partial(np.clip, a_min=-limit, a_max=limit)
    for d, n in np.ndindex(directions, batch):
        h, c = (np.zeros(hidden) if state is None else state[d, n] for state in (h0, c0))
        times = range(steps if lengths is None else lengths[n])

        def from_state(gate, state, d=d):
            return r[d, gate] @ state + b[d, 1, gate]

        for t in reversed(times) if d == 1 or attributes["direction"] == "reverse" else times:
            sums = w[d] @ x[t, n] + b[d, 0]
            h, c = step(sums, from_state, h, c, p[d], functions[d * len(usual) :], clip, **attributes)
            y[t, d, n], last[:, d, n] = h, (h, c)
    return [y.transpose(2, 0, 1, 3), *last.swapaxes(1, 2)] if attributes.get("layout") else [y, *last]


def attention(q, k, v, mask=None, past_k=None, past_v=None, lengths=None, **attributes):
    packed, cap = q.ndim == 3, attributes.get("softcap")
    if packed:
        counts = (attributes["q_num_heads"], attributes["kv_num_heads"], attributes["kv_num_heads"])
        q, k, v = (
            x.reshape(*x.shape[:2], n, -1).swapaxes(1, 2) for x, n in zip((q, k, v), counts, strict=True)
        )
    past = 0 if past_k is None else past_k.shape[2]
    if past_k is not None:
        k, v = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2)
    keys, values = (x.repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    masked = scores = q @ keys.swapaxes(2, 3) * attributes.get("scale", q.shape[3] ** -0.5)
    if mask is not None:
        masked = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if attributes.get("is_causal"):
        masked = np.where(np.tri(*scores.shape[2:], past), masked, -np.inf)
    if lengths is not None:
        masked = np.where(np.arange(k.shape[2]) < lengths.reshape(-1, 1, 1, 1), masked, -np.inf)
    capped = cap * np.tanh(masked / cap) if cap else masked
    weights = np.exp(capped - capped.max(3, keepdims=True))
    weights /= weights.sum(3, keepdims=True)
    y = weights @ values
    shown = [scores, masked, capped, weights][attributes.get("qk_matmul_output_mode", 0)]
    return [y.swapaxes(1, 2).reshape(len(y), y.shape[2], -1) if packed else y, k, v, shown]


FORMULAS = {
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "MaxPool": max_pool,
    "AveragePool": average_pool,
    "LpPool": lp_pool,
    "GlobalMaxPool": lambda x: [x.max(tuple(range(2, x.ndim)), keepdims=True)],
    "GlobalLpPool": lambda x, p: [norm(x, p, tuple(range(2, x.ndim)))],
    "LpNormalization": lambda x, p, axis: [np.nan_to_num(x / norm(x, p, axis))],
    "GroupNormalization": group_norm,
    "LRN": lrn,
    "RNN": partial(recurrent, rnn_step, ["Tanh"]),
    "GRU": partial(recurrent, gru_step, ["Sigmoid", "Tanh"]),
    "LSTM": partial(recurrent, lstm_step, ["Sigmoid", "Tanh", "Tanh"]),
    "Attention": attention,
}


def as_text(value):
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def is_float(array):
    return array is not None and "float" in array.dtype.name


def evaluate(model, feed):
    """The model's outputs. Each node works in double precision, and its results are rounded to their type."""
    values = {
        "": None,
        **feed,
        **{item.name: numpy_helper.to_array(item) for item in model.graph.initializer},
    }
    for node in model.graph.node:
        first = values[node.input[0]]
        wide = {name: value.astype(float) if is_float(value) else value for name, value in values.items()}
        if node.op_type in FORMULAS:
            attributes = {item.name: as_text(helper.get_attribute_value(item)) for item in node.attribute}
            results = FORMULAS[node.op_type](*(wide[name] for name in node.input), **attributes)
        else:
            evaluator = ReferenceEvaluator(node, opsets={"": model.opset_import[0].version})
            results = evaluator.run(list(node.output), wide)
        for name, result in zip(node.output, map(np.asarray, results), strict=False):
            if name:
                values[name] = result.astype(first.dtype) if is_float(result) and is_float(first) else result
    return [values[output.name] for output in model.graph.output]
