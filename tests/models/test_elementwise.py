"""Where element-wise operators commonly go wrong: extreme values, wide integers, ranks and old opsets."""

import math

import numpy as np
import pytest
from one_node import OneNode, floats, ints, noise

TARGETS = ("cpu", "reference")
SIZES = np.concatenate(
    [10.0 ** np.arange(-36, 39, 2), np.linspace(0.01, 12, 150), [20, 80, 88, 90, 104, 710]]
)
EXTREMES = np.concatenate([SIZES, -SIZES, [0, np.nan]]).astype(np.float32)


def softplus(x):
    return np.logaddexp(x, 0)


def sigmoid(x):
    return np.exp(-softplus(-x))


FORMULAS = {
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Celu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Cos": np.cos,
    "Cosh": np.cosh,
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Erf": np.vectorize(math.erf),
    "Exp": np.exp,
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "Log": np.log,
    "Mish": lambda x: x * np.tanh(softplus(x)),
    "Round": np.rint,
    "Selu": lambda x: 1.050701 * np.where(x < 0, 1.6732632 * np.expm1(x), x),
    "Sigmoid": sigmoid,
    "Sign": np.sign,
    "Sin": np.sin,
    "Sinh": np.sinh,
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Swish": lambda x: x * sigmoid(x),
    "Tan": np.tan,
    "Tanh": np.tanh,
}


def exact(formula, x):
    with np.errstate(all="ignore"):
        return formula(x.astype(np.float64)).astype(x.dtype)


@pytest.mark.parametrize("operator", FORMULAS)
def test_functions_keep_their_relative_accuracy_at_every_size(operator, tmp_path):
    result = OneNode(operator, EXTREMES, opset=24).result(tmp_path)
    np.testing.assert_allclose(result, exact(FORMULAS[operator], EXTREMES), rtol=2e-6, atol=1e-36)


@pytest.mark.parametrize("operator", ["Sin", "Cos", "Tan"])
def test_angles_near_a_multiple_of_a_quarter_turn(operator, tmp_path):
    turns = np.concatenate([np.arange(-2000, 2000), np.geomspace(2000, 1e8, 20000).round(), [np.inf]])
    angles = (turns * np.pi / 2).astype(np.float32)
    result = OneNode(operator, angles).result(tmp_path)
    np.testing.assert_allclose(result, exact(FORMULAS[operator], angles), rtol=5e-7)


def test_gelu_at_every_size(tmp_path):
    # 1 + erf cancels below zero, as it does in the specification's formula.
    expected = exact(lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2, EXTREMES)
    np.testing.assert_allclose(OneNode("Gelu", EXTREMES).result(tmp_path), expected, rtol=1e-6, atol=5e-7)
    expected = exact(lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)), EXTREMES)
    result = OneNode("Gelu", EXTREMES, approximate="tanh").result(tmp_path)
    np.testing.assert_allclose(result, expected, rtol=3e-5, atol=1e-36)


def test_float16_steps_do_not_overflow(tmp_path):
    large = np.array([60000, -60000, 1], np.float16)
    np.testing.assert_array_equal(OneNode("Mean", large, large).result(tmp_path), large)
    result = OneNode("Gelu", large[:2], approximate="tanh").result(tmp_path)
    np.testing.assert_array_equal(result, [60000, 0])


def test_softmax_of_huge_scores(tmp_path):
    scores = floats(3e38, 3e38, -1e30, -np.inf)
    np.testing.assert_array_equal(OneNode("Softmax", scores).result(tmp_path), [0.5, 0.5, 0, 0])
    result = OneNode("LogSoftmax", floats(0, -200, -1e30)).result(tmp_path)
    np.testing.assert_array_equal(result, floats(0, -200, -1e30))


def truncated(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def power(a, b):
    return pow(a, abs(b), 2**64) if b >= 0 or abs(a) == 1 else 0


INTEGER_RULES = {
    "div": ("Div", {}, truncated),
    "mod": ("Mod", {}, lambda a, b: a % b if b else 0),
    "fmod": ("Mod", {"fmod": 1}, lambda a, b: a - truncated(a, b) * b if b else 0),
    "pow": ("Pow", {}, power),
    "left": ("BitShift", {"direction": "LEFT"}, lambda a, b: a << b if 0 <= b < 64 else 0),
    "right": ("BitShift", {"direction": "RIGHT"}, lambda a, b: a >> (b if 0 <= b < 64 else 64)),
    "max": ("Max", {}, max),
    "prelu": ("PRelu", {}, lambda a, b: a * b if a < 0 else a),
}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
@pytest.mark.parametrize("rule", INTEGER_RULES)
def test_integers_are_exact_and_never_trap(rule, dtype, tmp_path):
    operator, attributes, formula = INTEGER_RULES[rule]
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [low, low + 1, -3, -1, 0, 1, 2, 3, 7, 8, 39, 63, 64, 2**53 + 1, high - 1, high]
    edges = [edge for edge in edges if low <= edge <= high]
    pairs = [(a, b) for a in edges for b in edges]
    expected = np.array([formula(a, b) % 2**64 for a, b in pairs], np.uint64).astype(dtype)
    node = OneNode(operator, *np.array(pairs, dtype).T.copy(), **attributes)
    for target in TARGETS:
        np.testing.assert_array_equal(node.result(tmp_path, "--target", target), expected)


BIG = 2**53 + 1


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (OneNode("Pow", ints(3, BIG, 9, 2), floats(39, 1, 0.5, -1)), ints(3**39, BIG, 3, 0)),
        (OneNode("Pow", np.int32([2, -1]), ints(2**32, 2**32 + 1)), np.int32([0, -1])),
        (OneNode("Pow", floats(-1, -1, -2), ints(BIG, BIG + 1, -3)), floats(-1, 1, -0.125)),
        (OneNode("Shrink", ints(BIG + 2, -BIG - 2, 1, 3), lambd=1.5, bias=1.5), ints(BIG, -BIG, 0, 1)),
        (OneNode("Shrink", np.uint8([0, 1, 200]), lambd=1.5, bias=2.0), np.uint8([0, 0, 198])),
        (OneNode("Clip", ints(BIG + 2, 0), np.int64(BIG), np.int64(BIG + 1)), ints(BIG + 1, BIG)),
        (OneNode("Equal", ints(BIG, BIG), ints(BIG - 1, BIG)), np.array([False, True])),
        (OneNode("Abs", ints(-BIG)), ints(BIG)),
        (OneNode("Sign", np.uint64([0, 2**63])), np.uint64([0, 1])),
        (OneNode("MatMul", ints(BIG, 1), ints(1, 2)), np.int64(BIG + 2)),
        (OneNode("Einsum", ints(BIG, 1), ints(1, 2), equation="i,i"), np.int64(BIG + 2)),
        (OneNode("Mod", floats(1e30, -5, 5), floats(7, np.inf, 0), fmod=1), floats(1, -5, np.nan)),
    ],
)
def test_wide_integers_do_not_pass_through_floats(node, expected, tmp_path):
    np.testing.assert_array_equal(node.result(tmp_path), expected, strict=True)


@pytest.mark.parametrize(
    "node",
    [
        OneNode("Mul", noise(3), noise(1, 1, 1)),
        OneNode("Sub", noise(), noise(1, 1)),
        OneNode("Add", noise(2, 3), np.zeros((1, 1, 1), np.float32), fixed=[1]),
        OneNode("Pow", noise(3), np.ones((1, 1), np.float32), fixed=[1]),
        OneNode("Mod", ints(5, -5), np.full((1, 1, 1), 3)),
        OneNode("Mean", noise(3), noise(2, 1), noise(1, 1, 1)),
        OneNode("Less", noise(1, 1, 1), noise(4)),
        OneNode("Where", np.ones((1, 1, 1), bool), noise(3), noise(2, 1)),
        OneNode("MatMul", noise(2, 3), noise(1, 1, 3, 4)),
        OneNode("MatMul", noise(3), noise(1, 2, 3, 4)),
        OneNode("Div", noise(0, 3), noise(1, 1, 3), fixed=[1]),
    ],
)
def test_broadcasting_raises_the_rank(node, tmp_path):
    node.check(tmp_path)


@pytest.mark.parametrize(
    "node",
    [
        OneNode("Softmax", noise(2, 3, 4), opset=7),
        OneNode("LogSoftmax", noise(2, 3, 4), opset=12, axis=0),
        OneNode("LogSoftmax", noise(2, 3, 4), opset=13, axis=1),
        OneNode("Clip", noise(9), opset=10, min=-0.5),
        OneNode("Clip", noise(9), None, np.float32(0.5), opset=11),
        OneNode("BatchNormalization", noise(2, 3, 4), *[noise(3, 4) ** 2] * 4, opset=7, spatial=0),
        OneNode("GroupNormalization", noise(2, 4, 3), noise(4), noise(4) + 1, opset=21, num_groups=2),
    ],
)
def test_each_opset_keeps_its_meaning(node, tmp_path):
    node.check(tmp_path)


def test_group_normalization_18_scales_by_group(tmp_path):
    x, scale, bias = noise(2, 4, 3), floats(2, 3), floats(-1, 1)
    by_channel = OneNode("GroupNormalization", x, scale.repeat(2), bias.repeat(2), opset=21, num_groups=2)
    OneNode("GroupNormalization", x, scale, bias, opset=18, num_groups=2).check(
        tmp_path, *by_channel.peer_outputs()
    )


def test_opset_6_broadcasts_from_an_axis(tmp_path):
    x, y = noise(3, 3, 3), noise(3)
    OneNode("Sub", x, y, opset=6, broadcast=1, axis=1).check(tmp_path, x - y[:, None])


def test_old_dropout_mask_has_the_type_of_the_input(tmp_path):
    OneNode("Dropout", noise(3), opset=7, outputs=2).check(tmp_path, noise(3), floats(1, 1, 1))
