"""Normalisation, losses, Einsum, determinants and random numbers, beyond ONNX's node cases."""

import numpy as np
import onnx
import pytest
from harness import tenon
from one_node import OneNode, floats, ints, noise
from onnx import TensorProto

from runtime import loaded


@pytest.mark.parametrize(
    "node",
    [
        OneNode("LayerNormalization", noise(2, 3, 4), noise(3, 4), opset=14, axis=1, outputs=3),
        OneNode("LayerNormalization", noise(0, 4), noise(4), noise(4)),
        OneNode("SimplifiedLayerNormalization", noise(2, 3, 4), noise(4), opset=14, epsilon=0.1),
        OneNode("InstanceNormalization", noise(2, 3, 5), noise(3), noise(3) + 1),
        OneNode("LpNormalization", noise(2, 3, 4), opset=21, p=1, axis=1),
        OneNode("MeanVarianceNormalization", noise(2, 3, 4), axes=[-1, 0]),
        OneNode("NegativeLogLikelihoodLoss", noise(3, 4), np.int32([1, -7, 3]), ignore_index=-7),
    ],
)
def test_agrees_with_onnx_runtime(node, tmp_path):
    node.check(tmp_path)


def test_variance_survives_a_large_mean(tmp_path):
    result = OneNode("LayerNormalization", floats(1e6 - 1, 1e6 + 1), floats(1, 1)).result(tmp_path)
    np.testing.assert_allclose(result, [-1, 1], rtol=1e-4)


def test_norms_neither_overflow_nor_vanish(tmp_path):
    rows = np.float32([[3e30, -4e30], [3e-30, 4e-30], [0, 0]])
    result = OneNode("LpNormalization", rows).result(tmp_path)
    np.testing.assert_allclose(result, [[0.6, -0.8], [0.6, 0.8], [0, 0]], rtol=1e-6)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("iji->j", [(3, 2, 3)]),
        ("iii", [(3, 3, 3)]),
        ("bA", [(2, 3)]),
        ("i, j", [(2,), (3,)]),
        (",ij->j", [(), (2, 3)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("a...b,b...->...a", [(2, 3, 4), (4, 1)]),
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        ("ij,jk->ik", [(2, 0), (0, 4)]),
        ("abc,cd->b", [(2, 3, 4), (4, 5)]),
    ],
)
def test_einsum(equation, shapes, tmp_path):
    operands = [noise(*shape) for shape in shapes]
    OneNode("Einsum", *operands, equation=equation).check(
        tmp_path, np.asarray(np.einsum(equation, *operands))
    )


@pytest.mark.parametrize(
    "matrices",
    [
        noise(2, 3, 6, 6),
        np.float32([[[0, 1, 0], [0, 0, 1], [1, 0, 0]], [[0, 1, 2], [0, 3, 4], [0, 5, 6]], np.eye(3)[::-1]]),
        np.diag(floats(1e30, 1e30, 1e-30, -1e-30)),
        np.float32([[1, np.nan], [2, 3]]),
        noise(2, 0, 0),
    ],
)
def test_determinants(matrices, tmp_path):
    with np.errstate(invalid="ignore"):
        expected = np.asarray(np.linalg.det(matrices.astype(np.float64)), np.float32)
    OneNode("Det", matrices).check(tmp_path, expected)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (OneNode("Einsum", noise(2, 3), equation="i"), "does not suit"),
        (OneNode("Einsum", noise(2), equation="i->ii"), "only once"),
        (OneNode("Einsum", noise(2), equation="i,j"), "2 terms for 1 inputs"),
        (OneNode("Einsum", noise(2), equation="...i..."), "one ellipsis"),
        (OneNode("Det", noise(2, 3)), "square"),
        (OneNode("GroupNormalization", noise(1, 3), noise(3), noise(3), num_groups=2), "must divide"),
        (OneNode("SoftmaxCrossEntropyLoss", noise(2, 3), ints(3, 0)), "one of the classes"),
        (OneNode("NegativeLogLikelihoodLoss", noise(2, 3), ints(0, -1)), "one of the classes"),
        (OneNode("Dropout", noise(2), np.float32(1), np.True_), "below 1"),
        (OneNode("RandomNormal", shape=[-1]), "negative"),
        (OneNode("Mod", noise(2), noise(2)), "fmod must be 1"),
    ],
)
def test_refusals(node, cause, tmp_path):
    assert cause in node.refusal(tmp_path)


COUNT = 40000
MARGIN = 5 / np.sqrt(COUNT)  # Five standard errors, for a deviation of 1.


@pytest.mark.parametrize("dtype", [TensorProto.FLOAT, TensorProto.DOUBLE])
def test_uniform_numbers(dtype, tmp_path):
    node = OneNode("RandomUniform", shape=[COUNT], low=2.0, high=3.0, dtype=dtype)
    numbers = node.result(tmp_path)
    assert np.abs(np.sort(numbers) - np.linspace(2, 3, COUNT)).max() < MARGIN / 2
    assert abs(np.corrcoef(numbers[1:], numbers[:-1])[0, 1]) < MARGIN
    np.testing.assert_array_equal(node.result(tmp_path, "--target", "reference"), numbers)


def test_normal_numbers(tmp_path):
    numbers = OneNode("RandomNormalLike", noise(COUNT), mean=5.0, scale=2.0).result(tmp_path)
    standard = (numbers - 5) / 2
    np.testing.assert_allclose([standard.mean(), standard.std()], [0, 1], atol=MARGIN)
    assert np.mean(np.abs(standard) < 1) == pytest.approx(0.6827, abs=MARGIN / 2)


def test_bernoulli(tmp_path):
    draws = OneNode("Bernoulli", np.tile(floats(0, 0.2, 1), (COUNT, 1)), dtype=TensorProto.BOOL).result(
        tmp_path
    )
    assert not draws[:, 0].any()
    assert draws[:, 1].mean() == pytest.approx(0.2, abs=MARGIN / 2)
    assert draws[:, 2].all()


def test_multinomial(tmp_path):
    logits = floats(-np.inf, 100, 100 + np.log(3), -np.inf)[None]
    (classes,) = OneNode("Multinomial", logits, sample_size=COUNT).result(tmp_path)
    assert set(classes) == {1, 2}
    assert np.mean(classes == 2) == pytest.approx(0.75, abs=MARGIN / 2)


def test_dropout_in_training(tmp_path):
    result = OneNode("Dropout", np.ones(COUNT, np.float32), np.float32(0.75), np.True_, seed=3).result(
        tmp_path
    )
    assert set(result) == {0, 4}
    assert np.mean(result == 0) == pytest.approx(0.75, abs=MARGIN / 2)


def test_runs_differ_and_a_fresh_context_repeats(tmp_path):
    def three_runs(seed):
        onnx.save(OneNode("RandomUniformLike", noise(1, 8), seed=seed).model, tmp_path / "model.onnx")
        tenon("compile", tmp_path / "model.onnx", "-o", tmp_path / "model.so")
        with loaded(tmp_path / "model.so") as run:
            return np.concatenate([run([noise(1, 8)])[0] for _ in range(3)])

    first = three_runs(1.0)
    np.testing.assert_array_equal(three_runs(1.0), first)
    assert len(np.unique([first, three_runs(2.0)])) == 2 * first.size


def test_loop_iterations_draw_different_numbers(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 22]>
        nested () => (float[3, 3, 2] y) {
            trips = Constant <value_int = 3> ()
            y = Loop (trips, "") <body = outer (int64 i, bool go) => (bool go, float[3, 2] rows) {
                rows = Loop (trips, "") <body = inner (int64 j, bool on) => (bool on, float[2] row) {
                    row = RandomUniform <shape = [2]> ()
                }>
            }>
        }""")
    onnx.save(model, tmp_path / "model.onnx")
    tenon("run", tmp_path / "model.onnx", "--output-dir", tmp_path)
    assert len(np.unique(np.load(tmp_path / "output_0.npy"))) == 18
