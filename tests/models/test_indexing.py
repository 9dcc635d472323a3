"""Operators that take shapes, axes and indices, with those known at compile time and not."""

import itertools

import numpy as np
import onnx
import pytest
from harness import tenon
from onnx import helper, numpy_helper
from typed_graph import MODES, Graph

FAR = np.iinfo(np.int64).max
every_mode = pytest.mark.parametrize("mode", MODES)


class RankedGraph(Graph):
    """Declares its outputs' ranks, which lists of symbolic length cannot tell."""

    ranks = ()

    def model(self, mode):
        model = super().model(mode)
        for output, (number, rank) in zip(model.graph.output, self.ranks, strict=False):
            output.type.CopyFrom(helper.make_tensor_type_proto(number, [None] * rank))
        return model

    def fixed(self, values, dtype=np.int64):
        """An operand that is constant in every mode."""
        return self.value("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def value(self, *arguments, **attributes):
        return self.inner(*arguments, **attributes)[0]

    def check(self, folder, mode, expected=None, options=(), **tolerance):
        expected = expected or self.run_in_onnxruntime()
        self.ranks = [(helper.np_dtype_to_tensor_dtype(each.dtype), each.ndim) for each in expected]
        self.assert_outputs(self.run(folder, mode, *options), expected, **tolerance)


def ints(*values):
    return np.array(values, np.int64)


def counting(*shape, dtype=np.float32):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def drawn(low, high, shape, dtype=np.int64):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


@every_mode
def test_slices_clamp_and_count_from_the_end(tmp_path, mode):
    graph, x = RankedGraph(), counting(3, 7)
    bounds = [(-2, FAR, 1), (-1, -FAR - 1, -2), (1, -1, 3), (5, 2, 1), (100, 0, -FAR - 1), (-100, 100, FAR)]
    for start, end, step in bounds:
        graph.add("Slice", x, ints(start), ints(end), ints(-1), ints(step))
    graph.add("Slice", x, ints(1, -3), ints(-1, FAR))
    graph.add("Slice", x, ints(2), ints(5), graph.fixed([1]))
    graph.add("Slice", counting(0, 2), ints(-1), ints(-FAR), ints(0), ints(-1))
    expected = [x[:, start:end:step] for start, end, step in bounds]
    graph.check(tmp_path, mode, [*expected, x[1:-1, -3:], x[:, 2:5], counting(0, 2)])


@every_mode
def test_shapes_and_axes(tmp_path, mode):
    graph, x = RankedGraph(), counting(2, 1, 3, 1)
    graph.add("Reshape", x, ints(0, -1, 1))
    graph.add("Reshape", x, graph.value("Concat", graph.fixed([-1]), ints(3), axis=0))
    graph.add("Reshape", counting(0, 3), ints(3, 0), allowzero=1)
    graph.add("Squeeze", x, ints(-1))
    graph.add("Squeeze", x)
    graph.add("Unsqueeze", x, ints(-1, 0, 3))
    graph.add("Expand", x, ints(1, 4))
    graph.add("Expand", x, ints(2, 1, 0, 3, 2))
    graph.add("Tile", x, ints(2, 3, 1, 1))
    graph.add("Split", x, ints(1, 0, 2), axis=-2, results=3)
    graph.add("ConstantOfShape", ints(2, 0))
    graph.check(tmp_path, mode)


@every_mode
def test_pads(tmp_path, mode):
    graph, x = RankedGraph(), counting(2, 4, 5)
    for kind in ("constant", "edge", "reflect", "wrap"):
        graph.add("Pad", x, ints(2, 1, 0, 3), None, ints(-1, 1), mode=kind)
    graph.add("Pad", x, ints(0, -1, 2, 1, 1, -3), np.float32(7))
    graph.add("CenterCropPad", x, ints(2, 7), axes=[-1, 1])
    graph.check(tmp_path, mode)


@every_mode
def test_reductions_over_given_axes(tmp_path, mode):
    graph, x = RankedGraph(), drawn(-9, 9, (2, 3, 4), np.float32)
    graph.add("ReduceMean", x, ints(-1, 0), keepdims=0)
    graph.add("ReduceMax", x, ints(-2))
    graph.add("ReduceSum", x, ints(), keepdims=0)
    graph.add("ReduceSum", x, ints(), noop_with_empty_axes=1)
    graph.add("ReduceProd", counting(2, 0), ints(1), keepdims=0)
    graph.check(tmp_path, mode, rtol=1e-6)


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_operations_that_differ_in_one_attribute_stay_apart(tmp_path, level):
    graph = RankedGraph()
    x = graph.name_of(drawn(0, 5, (4, 4), np.float32))
    indices = graph.name_of(np.argsort(drawn(0, 99, (4, 4))) - 4)
    rows = graph.name_of(ints(3, -4, 1, 1))
    for axis in (0, -1):
        for exclusive, reverse in itertools.product((0, 1), repeat=2):
            graph.add("CumSum", x, graph.fixed(axis), exclusive=exclusive, reverse=reverse)
        for flag in (0, 1):
            graph.add("TopK", x, graph.fixed([4]), axis=axis, largest=flag, results=2)
            graph.add("ArgMin", x, axis=axis, select_last_index=flag)
        for reduction in ("add", "mul", "max", "min"):
            graph.add("ScatterElements", x, indices, x, axis=axis, reduction=reduction)
        graph.add("GatherElements", x, indices, axis=axis)
        graph.add("Gather", x, rows, axis=axis)
        graph.add("Hardmax", x, axis=axis)
        early, late = (
            graph.value("Slice", x, graph.fixed([start]), graph.fixed([start + 3]), graph.fixed([axis]))
            for start in (0, 1)
        )
        graph.add("Sub", early, late)
    for upper, diagonal in itertools.product((0, 1), (-1, 1)):
        graph.add("Trilu", x, graph.fixed(diagonal), upper=upper)
    for pads in ([1, 0, 0, 0], [0, 0, 1, 0]):
        graph.add("Pad", x, graph.fixed(pads))
    graph.check(tmp_path, "static", options=[level])


@every_mode
def test_negative_indices(tmp_path, mode):
    graph, x = RankedGraph(), counting(2, 3, 4)
    graph.add("GatherElements", x, drawn(-3, 3, (1, 5, 3), np.int32), axis=-2)
    graph.add("GatherND", x, drawn(-2, 2, (5, 2)))
    graph.add("GatherND", x, drawn(-3, 3, (2, 4, 1)), batch_dims=1)
    graph.add("ScatterND", x, drawn(-2, 2, (6, 2)), counting(6, 4), reduction="add")
    graph.add("ScatterElements", x, ints([[-1, 0, -2]]), counting(1, 1, 3), axis=-1)
    graph.add("OneHot", ints(-1, 2, -3, 3, -4), np.int64(3), counting(2), axis=-2)
    graph.add("CumSum", x, np.int32(-2), exclusive=1, reverse=1)
    graph.add("Compress", x, np.array([False, True]), axis=-2)
    graph.add("ReverseSequence", x, ints(3, 2), batch_axis=0, time_axis=1)
    graph.check(tmp_path, mode)


@every_mode
def test_wide_rows_and_long_sorts(tmp_path, mode):
    graph, x = RankedGraph(), drawn(-500, 500, (3, 2500), np.int32)
    graph.add("ScatterND", x, ints([2], [0], [2]), x, reduction="add")
    graph.add("CumSum", x, graph.fixed(0))
    graph.add("CumSum", x, graph.fixed(1))
    graph.add("TopK", x, ints(2500), results=2)
    graph.add("TopK", x, ints(2), axis=0, largest=0, results=2)
    graph.check(tmp_path, mode)


@every_mode
def test_nan_sorts_above_every_number(tmp_path, mode):
    graph, x = RankedGraph(), np.array([1, np.nan, np.inf, -0.0, np.nan, 0], np.float16)
    graph.add("TopK", x, ints(6), largest=0, results=2)
    graph.add("TopK", x, ints(1), results=2)
    order = np.argsort(x, kind="stable")
    graph.check(tmp_path, mode, [x[order], order, x[1:2], ints(1)])


@every_mode
def test_shapes_that_depend_on_data(tmp_path, mode):
    graph, x = RankedGraph(), drawn(0, 2, (2, 9, 1), np.float32)
    graph.add("NonZero", x)
    graph.add("NonZero", x * 0)
    graph.add("NonZero", counting(0, 2))
    for attributes in ({"sorted": 0}, {"axis": -2}, {"axis": 1, "sorted": 0}):
        graph.add("Unique", x, results=4, **attributes)
    graph.add("Range", np.int32(10), np.int32(-3), np.int32(-4))
    graph.add("Range", np.int64(3), np.int64(3), np.int64(1))
    graph.add("Range", np.float32(0.5), np.float32(2), np.float32(0.25))
    graph.check(tmp_path, mode)


@every_mode
def test_suppression_by_image_and_class(tmp_path, mode):
    graph, random = RankedGraph(), np.random.default_rng(1)
    boxes, scores = random.random((2, 200, 4), np.float32), random.random((2, 3, 200), np.float32)
    scores[1, 1] = 0
    thresholds = np.float32([0.3]), np.float32([0.5])
    graph.add("NonMaxSuppression", boxes, scores, ints(FAR), *thresholds)
    graph.add("NonMaxSuppression", boxes, scores[:, :1], ints(5), thresholds[0], center_point_box=1)
    graph.add("NonMaxSuppression", boxes, scores)
    graph.check(tmp_path, mode)


def test_shape_arithmetic_needs_no_run_time_binding(tmp_path):
    graph = RankedGraph()
    x = graph.name_of(counting(2, 6))
    shape = graph.value("Shape", x)
    length = graph.value("Gather", shape, graph.fixed(-1))
    as_list = graph.value("Unsqueeze", length, graph.fixed([0]))
    positions = graph.value("Range", graph.fixed(0), length, graph.fixed(1))
    wanted = graph.value("Concat", graph.value("Shape", x, end=1), graph.fixed([-1]), axis=0)
    is_free = graph.value("Equal", wanted, graph.fixed([-1, -1]))
    graph.add("Expand", positions, graph.value("Where", is_free, graph.fixed([1, 1]), wanted))
    graph.add("Reshape", x, graph.value("Concat", graph.fixed([0, -1]), as_list, axis=0))
    graph.add("Slice", graph.fixed(range(4)), graph.fixed([0]), as_list)
    graph.add("ConstantOfShape", graph.value("Mod", shape, graph.fixed(4)))
    as_float = graph.value("Cast", length, to=onnx.TensorProto.FLOAT)
    graph.add("Range", graph.fixed(0, np.float32), as_float, graph.fixed(2, np.float32))
    graph.check(tmp_path, "dynamic")
    tenon("compile", tmp_path / "model.onnx", "--emit", "ir", "-o", tmp_path / "model.mlir")
    assert "tn.bind" not in (tmp_path / "model.mlir").read_text()


MATRIX = counting(2, 3)
FAULTS = {
    "element in the next row": (("GatherElements", MATRIX.T, ints([0, -4])), "out of range"),
    "tuple in the next row": (("GatherND", MATRIX, ints([0, 3])), "out of range"),
    "scatter past the end": (("ScatterND", MATRIX, ints([0, 3]), counting(1)), "out of range"),
    "scatter into nothing": (("ScatterElements", counting(0), ints(0), counting(1)), "out of range"),
    "axis": (("CumSum", MATRIX, np.int64(-3)), "out of range"),
    "axis twice": (("Slice", MATRIX, ints(0, 0), ints(1, 1), ints(1, -1)), "twice"),
    "zero step": (("Slice", MATRIX, ints(0), ints(1), ints(0), ints(0)), "must not be 0"),
    "two free extents": (("Reshape", MATRIX, ints(-1, -1)), "-1"),
    "element count": (("Reshape", MATRIX, ints(4, -1)), "element"),
    "squeeze": (("Squeeze", MATRIX, ints(0)), "extent 1"),
    "expand": (("Expand", MATRIX, ints(2, 4)), "broadcast"),
    "pad": (("Pad", MATRIX, ints(0, -2, 0, -2)), "pad"),
    "k": (("TopK", MATRIX, ints(4)), "k must not exceed"),
    "zero delta": (("Range", np.int64(0), np.int64(1), np.int64(0)), "must not be 0"),
}


@pytest.mark.parametrize("mode", ["static", "constant"])
@pytest.mark.parametrize("fault", FAULTS)
def test_bad_values_are_errors(tmp_path, fault, mode):
    graph, (node, cause) = RankedGraph(), FAULTS[fault]
    graph.add(*node)
    assert cause in graph.refusal(tmp_path, mode)
