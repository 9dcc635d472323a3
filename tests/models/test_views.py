"""Concatenations and slices are not copied where their pieces are contiguous and of a fixed size."""

import numpy as np
import onnx
import pytest
from graph_cases import assert_runs, failure, floats, parse
from harness import tenon_json

KEPT = np.array([1, 0, 1, 1, 0, 1, 1, 1], bool)


@pytest.mark.parametrize(("axis", "views"), [(0, 2), (1, 0)])
def test_only_contiguous_pieces_are_views(tmp_path, axis, views):
    model = parse(f"""g (float[6,6] x) => (float[?,?] y, float[?,?] z)
            <int64[1] first = {{3}}, int64[1] end = {{9}}, int64[1] axes = {{{axis}}}> {{
        square = MatMul(x, x)
        cube = MatMul(square, x)
        both = Concat<axis = {axis}>(square, cube)
        middle = Slice(both, first, end, axes)
        y = MatMul(middle, x)
        z = Neg(both)
    }}""")
    onnx.save(model, tmp_path / "model.onnx")
    steps = tenon_json("verify", tmp_path / "model.onnx")["steps"]
    assert [step["generator"] for step in steps].count("view") == views


def test_a_slice_of_a_value_that_the_data_sizes_starts_in_its_place(tmp_path):
    model = parse("""g (float[8,4] x, bool[8] kept, float[4,3] w) => (float[?,?] y, float[?,?] z)
            <int64[2] shape = {6, 4}, int64[1] first = {2}, int64[1] end = {5}> {
        rows = Compress<axis = 0>(x, kept)
        fixed = Reshape(rows, shape)
        part = Slice(fixed, first, end)
        y = MatMul(part, w)
        z = MatMul(fixed, w)
    }""")
    assert_runs(tmp_path, model, [floats(8, 4), KEPT, floats(4, 3)])


def test_a_piece_of_the_wrong_size_is_refused_before_it_is_concatenated(tmp_path):
    model = parse("""g (float[100000,4] x, bool[100000] kept, float[4,4] w) => (float[?,?] y)
            <int64[2] shape = {6, 4}> {
        rows = Compress<axis = 0>(x, kept)
        fixed = Reshape(rows, shape)
        square = MatMul(w, w)
        y = Concat<axis = 0>(square, fixed)
    }""")
    assert "number of elements" in failure(
        tmp_path, model, floats(100000, 4), np.ones(100000, bool), floats(4, 4)
    )
