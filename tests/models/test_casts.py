"""Casts among all element types, judged by ml_dtypes and by the specification's tables."""

import ml_dtypes as ml
import numpy as np
import pytest
from typed_graph import MODES, Graph, type_number

EIGHT_BIT_FLOATS = [ml.float8_e4m3fn, ml.float8_e4m3fnuz, ml.float8_e5m2, ml.float8_e5m2fnuz]
SMALL_FLOATS = [*EIGHT_BIT_FLOATS, ml.float4_e2m1fn, ml.float8_e8m0fnu]
SMALL_INTEGERS = [ml.int4, ml.uint4, ml.int2, ml.uint2]

pytestmark = [pytest.mark.filterwarnings("ignore::RuntimeWarning"), pytest.mark.parametrize("mode", MODES)]


def every_value(dtype):
    bits = (ml.iinfo if dtype in SMALL_INTEGERS else ml.finfo)(dtype).bits
    return np.arange(1 << bits, dtype=np.uint8).view(dtype)


def around_every_tie(dtype):
    """Each number of the type, each midpoint, the floats on either side of those, and the extremes."""
    numbers = np.unique(np.abs(every_value(dtype).astype(np.float32)))
    numbers = numbers[np.isfinite(numbers)]
    numbers = np.append(numbers, 2 * numbers[-1] - numbers[-2])
    points = np.concatenate([numbers, (numbers[1:] + numbers[:-1]) / 2])
    extremes = np.float32([1e-45, 1e-30, 3e38, np.inf])
    sizes = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf), extremes])
    return np.concatenate([sizes, -sizes])


def test_every_pattern_widens_exactly(tmp_path, mode):
    graph, expected = Graph(), []
    for dtype in SMALL_FLOATS + SMALL_INTEGERS:
        for to in (np.float32, np.bool_):
            graph.add("Cast", every_value(dtype), to=type_number(to))
            expected.append(every_value(dtype).astype(np.float32).astype(to))
    graph.assert_outputs(graph.run(tmp_path, mode), expected)


def test_small_floats_round_to_even_and_overflow_as_told(tmp_path, mode):
    graph, expected = Graph(), []
    for dtype in [*EIGHT_BIT_FLOATS, ml.float4_e2m1fn]:
        x, largest = around_every_tie(dtype), float(ml.finfo(dtype).max)
        for saturate in (0, 1):
            graph.add("Cast", x, to=type_number(dtype), saturate=saturate)
            expected.append((np.clip(x, -largest, largest) if saturate else x).astype(dtype))
    for got, wanted in zip(graph.run(tmp_path, mode), expected, strict=True):
        np.testing.assert_array_equal(got.view(np.uint8), wanted.view(np.uint8), str(wanted.dtype))


def test_a_double_is_rounded_once(tmp_path, mode):
    graph = Graph()
    graph.add("Cast", np.float64([1.0625 + 1e-12, 1.1875 - 1e-12, 1e300]), to=type_number(ml.float8_e4m3fn))
    graph.assert_outputs(graph.run(tmp_path, mode), [np.array([1.125, 1.125, 448], ml.float8_e4m3fn)])


@pytest.mark.parametrize(("opset", "infinity"), [(23, np.nan), (24, 240)])
def test_whether_infinity_saturates_depends_on_the_opset(tmp_path, mode, opset, infinity):
    graph = Graph(opset)
    graph.add("Cast", np.float32([np.inf, 1e9, np.nan]), to=type_number(ml.float8_e4m3fnuz))
    graph.assert_outputs(graph.run(tmp_path, mode), [np.array([infinity, 240, np.nan], ml.float8_e4m3fnuz)])


def test_powers_of_two_follow_the_round_mode(tmp_path, mode):
    least, most = 2.0**-127, 2.0**127
    inside = np.float32([least, 1.25 * least, 1.5 * least, 1, 1.01, 1.25, 1.5, 1.99, 0.6 * most, most])
    outside = np.float32([0, least / 4, 1.25 * most, np.inf, np.nan])
    rounded = {
        "up": [least, 2 * least, 2 * least, 1, 2, 2, 2, 2, most, most],
        "down": [least, least, least, 1, 1, 1, 1, 1, most / 2, most],
        "nearest": [least, least, 2 * least, 1, 1, 1, 2, 2, most / 2, most],
    }
    graph, expected = Graph(), []
    for round_mode, values in rounded.items():
        for saturate, beyond in enumerate([[np.nan] * 5, [least, least, most, most, np.nan]]):
            x, to = np.concatenate([inside, outside]), type_number(ml.float8_e8m0fnu)
            graph.add("Cast", x, to=to, round_mode=round_mode, saturate=saturate)
            exponents = np.nan_to_num(np.log2(values + beyond) + 127, nan=255)
            expected.append(exponents.astype(np.uint8).view(ml.float8_e8m0fnu))
    graph.assert_outputs(graph.run(tmp_path, mode), expected)


def test_a_chain_of_casts_loses_what_each_step_loses(tmp_path, mode):
    fractions = np.float32([0.5, -0.99, 1, 2.5, 3.5, -7.5, 16, 0, 100.7])
    integers = np.int64([256, -256, 257, 1 << 32, (1 << 53) + 1, 16, -1, 0, 200])
    chains = [
        (fractions, np.int32, np.bool_),
        (fractions, np.int64, np.float32),
        (fractions, np.bool_, np.int32),
        (fractions, ml.float8_e5m2, np.float32),
        (fractions, ml.bfloat16, np.float32),
        (np.float32([1e-9, 1e-3, 1e5, 2049]), np.float16, np.bool_),
        (np.float32([1e-9, 1e-3, 1e5, 2049]), np.float16, np.float32),
        (np.float64([1e-60, 1, np.nan, -0.0]), np.float32, np.bool_),
        *((integers, middle, np.bool_) for middle in (np.uint8, np.int32, ml.int4)),
        *((integers, middle, np.int64) for middle in (np.int8, np.uint32, np.float64, *SMALL_INTEGERS)),
    ]
    graph, expected = Graph(), []
    for x, middle, last in chains:
        graph.add("Cast", *graph.inner("Cast", x, to=type_number(middle)), to=type_number(last))
        expected.append(x.astype(middle).astype(last))
    graph.add("Cast", *graph.inner("Cast", fractions, to=type_number(ml.int4)), to=type_number(np.int8))
    expected.append(np.int8([0, -1, 1, 2, 4, -8, 0, 0, 5]))
    for got, wanted in zip(graph.run(tmp_path, mode), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_a_dimension_cast_through_bool_or_a_byte_changes(tmp_path, mode):
    graph = Graph()
    (shape,) = graph.inner("Shape", np.zeros((256, 3), np.float32))
    for middle in (np.bool_, np.uint8):
        graph.add("Cast", *graph.inner("Cast", shape, to=type_number(middle)), to=type_number(np.int64))
    graph.assert_outputs(graph.run(tmp_path, mode), [np.int64([1, 1]), np.int64([0, 3])])


def test_bit_casts_keep_narrow_types_in_range(tmp_path, mode):
    graph, expected = Graph(26), []
    pairs = [
        (ml.int4, ml.uint4),
        (ml.uint2, ml.int2),
        (ml.float4_e2m1fn, ml.int4),
        (ml.int4, ml.float4_e2m1fn),
    ]
    for source, to in [*pairs, (ml.float8_e5m2, np.int8)]:
        bits = graph.inner("BitCast", every_value(source), to=type_number(to))
        graph.add("Cast", *bits, to=type_number(np.float32))
        expected.append(every_value(source).view(to).astype(np.float32))
    graph.assert_outputs(graph.run(tmp_path, mode), expected)


def test_small_types_move_unchanged(tmp_path, mode):
    graph, expected = Graph(), []
    for dtype in (ml.int4, ml.uint2, ml.float4_e2m1fn, ml.float8_e4m3fn):
        x = np.resize(every_value(dtype)[::-1], (3, 5))
        graph.add("Transpose", x)
        expected.append(x.T)
    graph.assert_outputs(graph.run(tmp_path, mode), expected)


def test_arithmetic_on_small_types_is_refused(tmp_path, mode):
    graph = Graph()
    graph.add("Add", every_value(ml.int4), every_value(ml.int4))
    assert "int4" in graph.refusal(tmp_path, mode)
