"""Graphs whose fused or tracked form could read or compute something that the model does not."""

import numpy as np
import onnx
import pytest
from graph_cases import assert_runs, failure, floats, parse
from harness import tenon


def test_padding_reads_nothing_outside_its_input(tmp_path):
    model = parse("""g (float[2,1] x) => (float[?,?] y) <int64[4] pads = {1000000, 1, 0, 1}> {
        y = Pad(x, pads)
    }""")
    assert_runs(tmp_path, model, [floats(2, 1)])


def test_padding_does_not_look_up_indices_for_its_own_rows(tmp_path):
    model = parse("""g (float[3,5] x, int64[2] rows) => (float[?,?] y) <int64[4] pads = {200000, 2, 2, 2}> {
        picked = Gather(x, rows)
        y = Pad(picked, pads)
    }""")
    assert_runs(tmp_path, model, [floats(3, 5), np.array([2, 0])])


@pytest.mark.parametrize(("name", "number", "factor"), [("int32", 6, 2**30), ("int64", 7, 2**62)])
def test_arithmetic_on_a_symbolic_size_wraps(tmp_path, name, number, factor):
    model = parse(f"""g (float[N] x) => ({name}[1] y) <{name} factor = {{{factor}}}, {name} three = {{3}}> {{
        size = Shape(x)
        narrow = Cast<to = {number}>(size)
        scaled = Mul(narrow, factor)
        y = Div(scaled, three)
    }}""")
    assert_runs(tmp_path, model, [floats(3)], expected=lambda x: [np.array([-(factor // 3)], name)])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_product_of_symbolic_sizes_that_overflows_int32_is_refused(tmp_path, sign):
    model = parse(f"""g (float[N] x) => (int32[1] y) <int32 sign = {{{sign}}}, int32 three = {{3}}> {{
        size = Shape(x)
        narrow = Cast<to = 6>(size)
        signed = Mul(narrow, sign)
        square = Mul(signed, narrow)
        y = Div(square, three)
    }}""")
    largest = 46340
    expected = [np.array([sign * (largest**2 // 3)], np.int32)]
    assert_runs(tmp_path, model, [floats(largest)], expected=lambda x: expected)
    np.save(tmp_path / "x.npy", floats(largest + 1))
    options = ["--dynamic", "--input", tmp_path / "x.npy"]
    assert "must fit in int32" in tenon("run", tmp_path / "test_case/model.onnx", *options, status=2).stderr


def test_an_output_that_npy_cannot_hold_leaves_the_other_files(tmp_path):
    model = parse("g (float[2] x) => (float[2] a, bfloat16[2] b) { a = Neg(x)\n b = Cast<to = 16>(x) }")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/output_0.npy").write_text("earlier")
    assert "bfloat16" in failure(tmp_path, model, floats(2))
    assert (tmp_path / "out/output_0.npy").read_text() == "earlier"


@pytest.mark.parametrize(("shape", "cause"), [("x=9", "float32[2]"), ("other=2", "'other'")])
def test_a_shape_option_must_agree_with_the_input_files(tmp_path, shape, cause):
    onnx.save(parse("g (float[N] x) => (float[N] y) { y = Neg(x) }"), tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", floats(2))
    options = ["--dynamic", "--input", tmp_path / "x.npy", "--shape", shape]
    assert cause in tenon("run", tmp_path / "model.onnx", *options, status=2).stderr
