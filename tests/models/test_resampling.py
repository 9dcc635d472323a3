"""Resize and the operators that sample images, where ONNX's node cases leave gaps."""

import math
from fractions import Fraction

import numpy as np
import pytest
from one_node import OneNode, floats, ints, noise

HALF = Fraction(1, 2)
COORDINATES = {
    "half_pixel": lambda index, old, new: (index + HALF) * old / new - HALF,
    "asymmetric": lambda index, old, new: Fraction(index * old, new),
    "align_corners": lambda index, old, new: Fraction(index * (old - 1), new - 1),
}
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("transformation", COORDINATES)
def test_nearest_agrees_with_exact_arithmetic(transformation, rounding, tmp_path):
    old, new = (3, 14, 26), (6, 49, 11)
    x = np.arange(math.prod(old)).reshape(old) + 2**60
    picks = [
        np.clip([ROUNDINGS[rounding](COORDINATES[transformation](i, a, b)) for i in range(b)], 0, a - 1)
        for a, b in zip(old, new, strict=True)
    ]
    method = {"coordinate_transformation_mode": transformation, "nearest_mode": rounding}
    OneNode("Resize", x, None, None, ints(*new), **method).check(tmp_path, x[np.ix_(*picks)])


@pytest.mark.parametrize(
    ("scales", "attributes"),
    [
        ((2, 3), {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}),
        ((0.7, 1 / 3), {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}),
        ((1.5, 0.25), {"mode": "linear"}),
        ((0.1, 2), {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"}),
        ((0.3, 1.5), {"mode": "cubic", "antialias": 1, "exclude_outside": 1}),
    ],
    ids=str,
)
def test_constant_scales(scales, attributes, tmp_path):
    node = OneNode("Resize", noise(2, 2, 10, 12), None, floats(1, 1, *scales), fixed=[2], **attributes)
    node.check(tmp_path)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_old_opsets(mode, tmp_path):
    x = noise(1, 2, 5, 4)
    OneNode("Resize", x, floats(1, 1, 0.6, 1.7), opset=10, mode=mode).check(tmp_path / "10")
    OneNode("Upsample", x, opset=7, scales=[1.0, 1.0, 2.0, 1.5], mode=mode).check(tmp_path / "7")
    OneNode("Resize", x, floats(), floats(), ints(1, 2, 3, 7), opset=11, mode=mode).check(tmp_path / "11")


def test_infinity_stays_in_its_channel(tmp_path):
    node = OneNode("Resize", floats([1, 3], [np.inf, np.inf]), None, floats(1, 2), mode="linear")
    node.check(tmp_path, floats([1, 1.5, 2.5, 3], [np.inf] * 4))


def test_empty_batch(tmp_path):
    node = OneNode("Resize", noise(0, 3), None, None, ints(0, 5), mode="linear")
    node.check(tmp_path, noise(0, 5))


@pytest.mark.parametrize("scale", [0, -1, np.nan])
def test_bad_scale(scale, tmp_path):
    assert "scales must be positive" in OneNode("Resize", noise(3), None, floats(scale)).refusal(tmp_path)


@pytest.mark.parametrize(
    ("mode", "padding", "align"),
    [
        ("cubic", "reflection", 0),
        ("cubic", "border", 1),
        ("linear", "reflection", 1),
        ("nearest", "reflection", 0),
    ],
)
def test_grid_far_outside(mode, padding, align, tmp_path):
    method = {"mode": mode, "padding_mode": padding, "align_corners": align}
    OneNode("GridSample", noise(2, 3, 4, 5), noise(2, 6, 7, 2) * 3, **method).check(tmp_path)


def test_deformable_convolution_without_offsets_is_a_convolution(tmp_path):
    x, weights = noise(2, 4, 5, 6), noise(6, 2, 2, 3)
    window = {"group": 2, "strides": [2, 1], "pads": [1, 1, 0, 1]}
    node = OneNode("DeformConv", x, weights, noise(2, 24, 3, 6) * 0, offset_group=2, **window)
    node.check(tmp_path, *OneNode("Conv", x, weights, **window).peer_outputs())


BOXES = floats([0, 1, 15, 11], [-6, -4, 5, 20], [3, 3, 3, 3], [30, 2, 41, 9])


@pytest.mark.parametrize("opset", [10, 16])
def test_regions_choose_their_own_sample_counts(opset, tmp_path):
    bins = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    OneNode("RoiAlign", noise(2, 3, 7, 9), BOXES, ints(1, 0, 1, 0), opset=opset, **bins).check(tmp_path)


def test_maxima_of_regions(tmp_path):
    regions = np.hstack([floats([1], [0], [1], [0]), BOXES])
    node = OneNode("MaxRoiPool", noise(2, 3, 7, 9), regions, opset=18, pooled_shape=[2, 3], spatial_scale=0.5)
    node.check(tmp_path)


def test_no_regions(tmp_path):
    OneNode("RoiAlign", noise(1, 3, 4, 4), noise(0, 4), ints()).check(tmp_path, noise(0, 3, 1, 1))


@pytest.mark.parametrize("image", [-1, 2])
def test_region_of_a_missing_image(image, tmp_path):
    assert "batch index" in OneNode("RoiAlign", noise(2, 1, 4, 4), BOXES[:1], ints(image)).refusal(tmp_path)
