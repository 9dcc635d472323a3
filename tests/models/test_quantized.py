"""Quantised operators, against their formulas and against ONNX Runtime."""

import ml_dtypes as ml
import numpy as np
import pytest
from typed_graph import MODES, Graph, type_number

pytestmark = pytest.mark.parametrize("mode", MODES)


class Draw:
    def __init__(self):
        self.random = np.random.default_rng(1)

    def integers(self, dtype, *shape):
        limits = ml.iinfo(dtype)
        return np.asarray(self.random.integers(limits.min, limits.max + 1, shape)).astype(dtype)

    def floats(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def scales(self, *shape, near=0.02):
        return np.asarray(self.random.uniform(near / 2, near * 2, shape), np.float32)

    def quantized(self, dtype, *shape, parameters=()):
        return self.integers(dtype, *shape), self.scales(*parameters), self.integers(dtype, *parameters)

    def result(self, dtype, near=0.05):
        return self.scales(near=near), np.array(127 if dtype == np.uint8 else -3, dtype)


@pytest.fixture
def draw():
    return Draw()


def add_both_directions(graph, draw, dtype, shape, parameters, spread, **attributes):
    """Returns the expected results. `spread` gives parameters the tensor's shape."""
    data, scale, zero_point = draw.quantized(dtype, *shape, parameters=parameters)
    steps, zeros, limits = spread(scale), spread(zero_point.astype(np.float32)), ml.iinfo(dtype)
    x = draw.floats(*shape) * np.float32(limits.max / 50)
    graph.add("DequantizeLinear", data, scale, zero_point, **attributes)
    graph.add("QuantizeLinear", x, scale, zero_point, **attributes)
    rounded = np.clip(np.rint(x / steps) + zeros, limits.min, limits.max)
    return [(data.astype(np.float32) - zeros) * steps, rounded.astype(dtype)]


def test_parameters_follow_their_axis_when_all_extents_are_equal(tmp_path, mode, draw):
    graph, expected = Graph(), []
    for axis, dtype in [(0, np.int8), (1, np.uint8), (2, np.int16), (-2, ml.int4), (-3, np.uint16)]:
        others = tuple(other for other in range(3) if other != axis % 3)
        expected += add_both_directions(
            graph, draw, dtype, (4, 4, 4), (4,), lambda p, others=others: np.expand_dims(p, others), axis=axis
        )
    expected += add_both_directions(graph, draw, np.int8, (4, 4, 4), (4,), lambda p: p[:, None])
    expected += add_both_directions(graph, draw, np.uint8, (4,), (1,), lambda p: p)
    expected += add_both_directions(graph, draw, np.uint8, (0, 4), (4,), lambda p: p)
    graph.assert_outputs(graph.run(tmp_path, mode), expected)


def test_blocks_may_be_whole_partial_or_longer_than_the_axis(tmp_path, mode, draw):
    graph, expected = Graph(), []
    for axis, size, dtype in [(0, 2, np.int8), (1, 4, ml.uint4), (-1, 3, ml.int2), (0, 1 << 30, np.uint8)]:
        shape = [6, 6]
        shape[axis] = -(-6 // size)

        def spread(parameter, axis=axis, size=size):
            return parameter.take(np.arange(6) // size, axis)

        expected += add_both_directions(graph, draw, dtype, (6, 6), shape, spread, axis=axis, block_size=size)
    graph.assert_outputs(graph.run(tmp_path, mode), expected)


def test_ties_precision_and_extremes(tmp_path, mode):
    graph, one = Graph(), np.float32(1)
    graph.add("QuantizeLinear", np.float32([0.5, 1.5, -0.5, -2.5, 1e30, -np.inf]), one, np.int8(1))
    graph.add("QuantizeLinear", np.float32([2049]), one, np.int16(0), precision=type_number(np.float16))
    graph.add("QuantizeLinear", np.int32([5, 7, -3]), np.int32(2), output_dtype=type_number(np.int8))
    graph.add("DequantizeLinear", np.uint16([65535]), np.float16(0.5), np.uint16(1535))
    power = np.array(4, ml.float8_e8m0fnu)
    graph.add("DequantizeLinear", np.int8([-3]), power, output_dtype=type_number(np.float32))
    graph.add("DynamicQuantizeLinear", np.zeros(2, np.float32), results=3)
    expected = [np.int8([1, 3, 1, -1, 127, -128]), np.int16([2048]), np.int8([2, 4, -2])]
    expected += [np.float16([32000]), np.float32([-12]), np.uint8([0, 0]), one, np.uint8(0)]
    graph.assert_outputs(graph.run(tmp_path, mode), expected)


@pytest.mark.parametrize(
    ("shape", "attributes"), [((4,), {"axis": 1}), ((3, 4), {"axis": 1, "block_size": 2})]
)
def test_parameters_of_the_wrong_shape_are_refused(tmp_path, mode, draw, shape, attributes):
    graph = Graph()
    graph.add("DequantizeLinear", draw.integers(np.int8, 3, 5), draw.scales(*shape), **attributes)
    assert "DequantizeLinear" in graph.refusal(tmp_path, mode)


def test_integer_products_are_exact_by_row_and_by_column(tmp_path, mode, draw):
    graph, expected = Graph(), []
    for left, rows, right, columns in [
        ((5, 5), (5,), (5, 5), (5,)),
        ((2, 3, 7), (2, 3, 1), (2, 7, 4), (2, 1, 4)),
        ((7,), (), (2, 7, 4), (4,)),
        ((3, 7), (), (7,), ()),
    ]:
        a, _, a_zero = draw.quantized(np.uint8, *left, parameters=rows)
        b, _, b_zero = draw.quantized(np.int8, *right, parameters=columns)
        graph.add("MatMulInteger", a, b, a_zero, b_zero)
        a_zero = a_zero[:, None] if a_zero.ndim == 1 else a_zero
        expected.append((a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero))
    # This sum is odd and above 2^24, so float32 cannot hold it.
    graph.add("MatMulInteger", np.full((1, 1001), 255, np.uint8), np.full((1001, 1), 255, np.uint8))
    graph.assert_outputs(graph.run(tmp_path, mode), [*expected, np.int32([[1001 * 255 * 255]])])


def test_products_round_as_onnxruntime_does(tmp_path, mode, draw):
    graph = Graph(21)
    for dtype in (np.uint8, np.int8):
        x = draw.quantized(dtype, 2, 4, 7, 6)
        for groups, per_channel in [(1, (4,)), (2, ()), (4, (4,))]:
            w = (
                draw.integers(dtype, 4, 4 // groups, 3, 3),
                draw.scales(*per_channel),
                np.zeros(per_channel, dtype),
            )
            bias = draw.integers(np.int16, 4).astype(np.int32)
            window = {"group": groups, "pads": [1, 2, 0, 1], "strides": [1, 2], "kernel_shape": [3, 3]}
            graph.add("QLinearConv", *x, *w, *draw.result(dtype, 0.3), bias, **window)
        a, b = draw.quantized(dtype, 2, 5, 9), draw.quantized(dtype, 9, 5, parameters=(5,))
        graph.add("QLinearMatMul", *a, *b, *draw.result(dtype, 0.2))
    x, _, x_zero = draw.quantized(np.uint8, 1, 3, 9)
    w, _, w_zero = draw.quantized(np.uint8, 3, 3, 2)
    graph.add("ConvInteger", x, w, x_zero, w_zero, pads=[2, 2], dilations=[2], kernel_shape=[2])
    graph.add("DynamicQuantizeLinear", draw.floats(5, 7), results=3)
    graph.assert_outputs(graph.run(tmp_path, mode), graph.run_in_onnxruntime())


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_microsoft_layers_are_within_one_step_of_onnxruntime(tmp_path, mode, draw, dtype):
    graph = Graph(21)
    x, y = draw.quantized(dtype, 2, 3, 5, 4), draw.quantized(dtype, 2, 3, 5, 4)
    row, result = draw.quantized(dtype, 4), draw.result(dtype)
    probability = np.float32(1 / 256), np.array(np.iinfo(dtype).min, dtype)

    def add(operator, *operands, **attributes):
        graph.add(f"com.microsoft.{operator}", *operands, **attributes)

    add("QLinearAdd", *x, *row, *result)
    add("QLinearMul", *x, *row, *result)
    add("QLinearLeakyRelu", *x, *result, alpha=0.3)
    add("QLinearLeakyRelu", *x[:2], None, result[0], None)
    add("QLinearSigmoid", *x, *probability)
    add("QLinearSoftmax", *x, *probability, axis=1, opset=11)
    add("QLinearSoftmax", *x, *probability, axis=1, opset=13)
    add("QLinearWhere", draw.floats(5, 4) > 0, *x, *y, *result)
    add("QLinearConcat", *result, *x, *y, axis=-2)
    for last in (0, 1):
        add("QLinearGlobalAveragePool", *x, *result, channels_last=last)
        window = {"kernel_shape": [2, 3], "pads": [1, 1, 0, 1], "count_include_pad": last}
        add("QLinearAveragePool", *x, *result, channels_last=last, **window)
    a, b = draw.quantized(dtype, 6, 3), draw.quantized(dtype, 5, 6, parameters=(5,))
    bias = draw.integers(np.int16, 5).astype(np.int32)
    add("QGemm", *a, *b, bias, *draw.result(dtype, 0.2), transA=1, transB=1, alpha=0.5)
    add("QuantizeLinear", draw.floats(3, 3), *draw.quantized(dtype, parameters=(3,))[1:], axis=0)
    actual, expected = graph.run(tmp_path, mode), graph.run_in_onnxruntime()
    graph.assert_outputs(actual, expected, atol=1)
    assert max(np.mean(got != wanted) for got, wanted in zip(actual, expected, strict=True)) < 0.05


def test_quantized_mean(tmp_path, mode):
    graph = Graph(21)
    x = np.uint8([[10, 20, 36], [0, 2, 255]]), np.float32(0.5), np.uint8(2)
    graph.add("com.microsoft.QLinearReduceMean", *x, np.float32(0.25), np.uint8(100), axes=[-1], keepdims=0)
    graph.assert_outputs(graph.run(tmp_path, mode), [np.uint8([140, 255])])


def test_microsoft_products_to_float(tmp_path, mode, draw):
    graph = Graph(21)
    a, a_scale, a_zero = draw.quantized(np.uint8, 5, 9)
    for columns in [(), (5,)]:
        b, b_scale, b_zero = draw.quantized(np.int8, 9, 5, parameters=columns)
        b //= 2  # Without VNNI, ONNX Runtime saturates on larger int8 weights.
        weights = b, b_scale, b_zero
        graph.add("com.microsoft.QGemm", a, a_scale, a_zero, *weights)
        graph.add(
            "com.microsoft.MatMulIntegerToFloat", a, b, a_scale, b_scale, a_zero, b_zero, draw.floats(5)
        )
        graph.add("com.microsoft.DynamicQuantizeMatMul", draw.floats(2, 3, 9), *weights, draw.floats(5))
    graph.assert_outputs(graph.run(tmp_path, mode), graph.run_in_onnxruntime(), atol=1e-5)


def test_weights_of_a_few_bits(tmp_path, mode, draw):
    graph = Graph(21)

    def add(bits, depth, *optional):
        b = draw.integers(np.uint8, 5, 3, 2 * bits)
        sizes = {"K": depth, "N": 5, "bits": bits, "block_size": 16}
        graph.add(
            "com.microsoft.MatMulNBits", draw.floats(2, 3, depth), b, draw.scales(5, 3), *optional, **sizes
        )

    for bits in (2, 4, 8):
        add(bits, 48)
        add(bits, 48, draw.integers(np.uint8, 5, -(-3 * bits // 8)), None, draw.floats(5))
    add(4, 40, draw.integers(np.uint8, 10))
    add(4, 48, draw.floats(5, 3) + 8)
    add(4, 48, None, np.arange(48, dtype=np.int32) % 3)
    graph.assert_outputs(graph.run(tmp_path, mode), graph.run_in_onnxruntime(), atol=1e-4)


def test_gathering_from_blocks(tmp_path, mode, draw):
    graph, indices = Graph(21), np.int64([[17, -1, 0], [3, 16, -20]])

    def add(data, *parameters, **attributes):
        graph.add(
            "com.microsoft.GatherBlockQuantized", data, indices, *parameters, block_size=16, **attributes
        )

    for axis in (0, 1):
        data = draw.integers(ml.int4, 20, 40)
        add(data, draw.scales(20, 3), draw.integers(ml.int4, 20, 3), gather_axis=axis)
        add(draw.integers(ml.uint4, 20, 40), draw.scales(2, 40), gather_axis=axis, quantize_axis=0)
    for bits in (4, 8):
        data = draw.integers(np.uint8, 20, 8 * bits)
        add(data, draw.scales(20, 4), bits=bits)
        add(data, draw.scales(20, 4), draw.integers(np.uint8, 20, bits // 2), bits=bits)
    graph.assert_outputs(graph.run(tmp_path, mode), graph.run_in_onnxruntime())


def test_quantized_attention_and_lstm(tmp_path, mode, draw):
    graph = Graph(21)
    x, x_scale, x_zero = draw.integers(np.uint8, 2, 3, 8), draw.scales(near=0.005), np.uint8(120)
    for columns, past in [((), None), ((24,), draw.floats(2, 2, 2, 1, 4))]:
        w, w_scale, w_zero = draw.quantized(np.uint8, 8, 24, parameters=columns)
        operands = x, w, draw.floats(24), x_scale, w_scale / 4, np.int32([2, 3]), x_zero, w_zero, past
        causal = int(past is not None)
        graph.add(
            "com.microsoft.QAttention", *operands, num_heads=2, unidirectional=causal, results=1 + causal
        )
    for direction, shape in [("forward", (1,)), ("bidirectional", (2, 12))]:
        w, r = draw.integers(np.int8, shape[0], 5, 12) // 2, draw.integers(np.int8, shape[0], 3, 12) // 2
        parameters = [draw.scales(*shape, near=0.01), np.zeros(shape, np.int8)] * 2
        operands = draw.floats(4, 2, 5), w, r, draw.floats(shape[0], 24), *[None] * 4, *parameters
        graph.add(
            "com.microsoft.DynamicQuantizeLSTM", *operands, hidden_size=3, direction=direction, results=3
        )
    graph.assert_outputs(graph.run(tmp_path, mode), graph.run_in_onnxruntime(), atol=1e-4)
