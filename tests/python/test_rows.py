"""How tenon.ray.predict maps rows to a model's inputs and outputs. This needs no cluster."""

import numpy as np
import onnx.parser
import pytest

import tenon
from tenon._rows import RowRunner

X = np.arange(21, dtype=np.float32).reshape(7, 3)


def compiled(signature, body):
    return tenon.compile(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {signature} {{{body}}}')
    )


def run(model, batch, columns=None, constants=None, prefix=""):
    return RowRunner(model.inputs, model.outputs, columns, constants or {}, prefix).run(model, batch)


def objects(*rows):
    column = np.empty(len(rows), object)
    column[:] = rows
    return column


@pytest.fixture(scope="module")
def difference():
    return compiled("(float[N, W] a, float[N, W] b) => (float[N, W] y)", "y = Sub(a, b)")


@pytest.mark.parametrize("size", ["N", 1, 3, 16])
def test_any_batch_size_gives_each_row_its_result(size):
    model = compiled(f"(float[{size}, 3] x) => (float[{size}, 3] y)", "y = Neg(x)")
    np.testing.assert_array_equal(run(model, {"data": X})["y"], -X)


@pytest.mark.parametrize("columns", [["p", "b"], {"a": "p"}])
def test_columns_by_position_or_name(difference, columns):
    result = run(difference, {"b": X, "p": 3 * X, "y": X}, columns, prefix="out_")
    assert list(result) == ["b", "p", "y", "out_y"]
    np.testing.assert_array_equal(result["out_y"], 2 * X)


def test_rows_of_different_shapes(difference):
    result = run(difference, {"a": objects(X[0], X[1, :2]), "b": objects(X[2], X[2, :2])})
    assert [row.tolist() for row in result["y"]] == [[-6, -6, -6], [-3, -3]]


def test_a_constant_and_an_output_without_the_axis():
    body = "scaled = Mul(x, k) total = ReduceSum<keepdims = 0>(scaled)"
    model = compiled("(float[1, 3] x, float k) => (float total)", body)
    np.testing.assert_array_equal(run(model, {"x": X}, constants={"k": 2.0})["total"], 2 * X.sum(1))
    with pytest.raises(tenon.InputError, match="give its value in constants"):
        run(model, {"x": X})


def test_an_output_that_mixes_the_samples_is_refused():
    with pytest.raises(tenon.InputError, match="no row for each sample"):
        run(compiled("(float[N, 3] x) => (float[3, N] y)", "y = Transpose(x)"), {"x": X[:3]})
    with pytest.raises(tenon.InputError, match="has 14 rows for 7 samples"):
        run(compiled("(float[N, 3] x) => (float[?, 3] y)", "y = Concat<axis = 0>(x, x)"), {"x": X})


@pytest.mark.parametrize(
    ("batch", "options", "message"),
    [
        ({"a": X, "c": X}, {}, "no column 'b' for input 'b'"),
        ({"a": X, "b": X, "y": X}, {}, "already has a column 'y'"),
        ({"a": X, "b": X}, {"columns": "a"}, "a column for each of the inputs"),
        ({"a": X, "b": X}, {"columns": {"c": "a"}}, "names the input 'c'"),
        ({"a": X, "b": X}, {"constants": {"c": 1}}, "constants names 'c'"),
        ({"a": objects(X[0], None), "b": X[:2]}, {}, "column 'a' has a row with no value"),
        ({"a": X.astype(np.float64), "b": X}, {}, "float64"),
    ],
)
def test_mistakes(difference, batch, options, message):
    with pytest.raises(tenon.InputError, match=message):
        run(difference, batch, **options)
