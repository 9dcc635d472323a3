"""Convolution, pooling and their inverses, where ONNX's node cases leave gaps."""

import numpy as np
import pytest
from one_node import OneNode, floats, ints, noise
from onnx import helper, numpy_helper


@pytest.mark.parametrize(
    "attributes",
    [
        {"strides": [2, 3], "pads": [1, 0, 2, 3], "output_padding": [1, 2]},
        {"strides": [1, 2], "dilations": [2, 3], "pads": [5, 1, 0, 0]},
        {"strides": [7, 5]},
        {"strides": [4, 1], "auto_pad": "VALID"},
        {"strides": [2, 2], "auto_pad": "SAME_LOWER"},
        {"strides": [2, 2], "output_shape": [8, 9]},
    ],
    ids=str,
)
def test_grouped_transposed_convolution(attributes, tmp_path):
    operands = noise(2, 4, 4, 5), noise(4, 3, 3, 2), noise(6)
    OneNode("ConvTranspose", *operands, group=2, **attributes).check(tmp_path)


def test_vocoder_upsampling_of_any_length(tmp_path):
    operands = noise(1, 6, 7), noise(6, 3, 16), noise(3)
    OneNode("ConvTranspose", *operands, fixed=[1, 2], strides=[8], pads=[4, 4]).check(tmp_path)


def test_convolution_with_weights_of_any_shape(tmp_path):
    operands = noise(2, 4, 7, 6), noise(6, 2, 3, 2), noise(6)
    OneNode("Conv", *operands, group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 1]).check(tmp_path)


@pytest.mark.parametrize("order", [0, 1])
def test_indices_of_maxima_count_planes_and_skip_padding(order, tmp_path):
    ties_below_zero = np.round(noise(2, 2, 4, 5, 3)) - 9
    window = {"kernel_shape": [2, 3, 2], "strides": [2, 2, 1], "pads": [1, 1, 0, 0, 0, 1], "ceil_mode": 1}
    OneNode("MaxPool", ties_below_zero, outputs=2, storage_order=order, **window).check(tmp_path)


@pytest.mark.parametrize(
    ("operator", "attributes", "expected"),
    [
        ("MaxPool", {}, [-3, -4, -12]),
        ("AveragePool", {}, [-3, -5.5, -12]),
        ("AveragePool", {"count_include_pad": 1}, [-1.5, -5.5, -6]),
        ("LpPool", {"p": 1}, [3, 11, 12]),
    ],
)
def test_padding_is_not_data(operator, attributes, expected, tmp_path):
    x = floats([[-3, -4, -7, -12]])
    node = OneNode(operator, x, kernel_shape=[2], strides=[2], pads=[1, 1], **attributes)
    node.check(tmp_path, floats([expected]))


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "LpPool"])
def test_ceil_mode_keeps_an_overhang_but_no_window_that_starts_in_padding(operator, tmp_path):
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 0, 1, 0], "ceil_mode": 1}
    OneNode(operator, noise(1, 2, 5, 5), **window).check(tmp_path)


@pytest.mark.parametrize("mode", ["constant", "reflect"])
@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "Conv"])
def test_an_explicit_pad_is_data(operator, mode, tmp_path):
    x, weights = noise(1, 2, 6) - 9, [noise(3, 2, 3)] * (operator == "Conv")
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}
    expected = OneNode(operator, np.pad(x, [(0, 0), (0, 0), (2, 1)], mode), *weights, **window).peer_outputs()
    node = OneNode(operator, x, *weights, **window)
    graph = node.model.graph
    graph.node[0].input[0] = "padded"
    graph.node.insert(0, helper.make_node("Pad", ["x0", "pads"], ["padded"], mode=mode))
    graph.initializer.append(numpy_helper.from_array(ints(0, 0, 2, 0, 0, 1), "pads"))
    node.check(tmp_path, *expected)


def test_global_norm(tmp_path):
    OneNode("GlobalLpPool", noise(2, 3, 4, 5), opset=18, p=3).check(tmp_path)


def test_columns_of_several_images(tmp_path):
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 1]}
    OneNode("Col2Im", noise(2, 12, 12), ints(5, 5), ints(2, 2), **window).check(tmp_path)


def test_overlapping_bools(tmp_path):
    columns = np.array([[[False, True], [True, False]]])
    OneNode("Col2Im", columns, ints(3), ints(2)).check(tmp_path, np.array([[[False, True, False]]]))


def test_unpooling_index_out_of_range(tmp_path):
    node = OneNode("MaxUnpool", noise(1, 1, 2), ints([[0, 4]]), kernel_shape=[2], strides=[2])
    assert "index" in node.refusal(tmp_path)


def test_too_few_columns(tmp_path):
    assert "whole blocks" in OneNode("Col2Im", noise(1, 4, 3), ints(3, 3), ints(2, 2)).refusal(tmp_path)
