"""Past a limit of docs/limits.md a model is refused in little memory. Short of it, it compiles."""

import excessive as make
import numpy as np
import onnx
import pytest
from excessive import HUGE, integers, model_of, node, scalar
from harness import FULL, refusal, saved, tenon

LITTLE_MEMORY = ("prlimit", f"--data={256 << 20}")
TOO_LARGE = "too large: the limit is 1 TiB"
EXPANDS = "expand past the limit of 2 GiB"
ONE = scalar("one", [1], np.float32)
SUM = [node("ReduceSum", ["k"], ["sum"]), node("Add", ["x", "sum"], ["y"])]


def written(folder, model):
    path = folder / ("model.mlir" if isinstance(model, str) else "model.onnx")
    if isinstance(model, onnx.ModelProto):
        model = model.SerializeToString()
    path.write_bytes(model.encode() if isinstance(model, str) else model)
    return path


def result_of(path, x):
    inputs = [saved(path.with_name("x.npy"), np.float32([x])), saved(path.with_name("c.npy"), np.array(True))]
    tenon("run", path, "--input", *inputs, "--output-dir", path.parent)
    return np.load(path.with_name("output_0.npy"))


def constants_of(size):
    """Models that describe a constant `k` of that many elements, and add its sum to `x`."""
    sizes = integers("size", size)
    counted = [node("Range", ["from", "to", "by"], ["range"]), node("Cast", ["range"], ["k"], to=1)]
    return {
        "ConstantOfShape": model_of([node("ConstantOfShape", ["size"], ["k"]), *SUM], sizes),
        "Expand": model_of([node("Expand", ["one", "size"], ["k"]), *SUM], ONE, sizes),
        "Tile": model_of([node("Tile", ["one", "size"], ["k"]), *SUM], ONE, sizes),
        "Range": model_of([*counted, *SUM], scalar("from", 0), scalar("to", size), scalar("by", 1)),
        "Pad": model_of([node("Pad", ["one", "pads"], ["k"]), *SUM], ONE, integers("pads", 0, size)),
        "Resize": model_of([node("Resize", ["one", "", "", "size"], ["k"]), *SUM], ONE, sizes),
        "HannWindow": model_of([node("HannWindow", ["size"], ["k"]), *SUM], scalar("size", size)),
    }


def adding_sparse(*shapes):
    tensors = [make.sparse_tensor(f"w{number}", *shape) for number, shape in enumerate(shapes)]
    return model_of([node("Sum", ["x", *(tensor.values.name for tensor in tensors)], ["y"])], sparse=tensors)


RELU = node("Relu", ["x"], ["y"])
REFUSED = {
    **{name: (model, TOO_LARGE) for name, model in constants_of(HUGE >> 4).items()},
    "input": (model_of([RELU], shape=[HUGE]), TOO_LARGE),
    "doubling": (model_of(make.repeating("Concat", 60, "one", axis=0), ONE), TOO_LARGE),
    "stacking loop": (
        model_of([make.loop([node("Neg", ["last"], ["next"])], stacked=["last"])], scalar("trips", HUGE)),
        TOO_LARGE,
    ),
    "sparse initialiser": (adding_sparse([HUGE]), EXPANDS),
    "sparse size that overflows": (adding_sparse([HUGE, HUGE]), EXPANDS),
    "sparse constant": (
        model_of([node("Constant", [], ["y"], sparse_value=make.sparse_tensor("w", 2**29 + 1))]),
        EXPANDS,
    ),
    "external data": (model_of([node("Add", ["x", "w"], ["y"])], make.external(HUGE)), "model.onnx"),
    "rank": (model_of([RELU], shape=[1] * 65), "65 axes, and the limit is 64"),
    "rank that doubles": (
        model_of(make.repeating("Gather", 40, "zero"), scalar("zero", [[0]])),
        "axes, and the limit is 64",
    ),
    "cycle": (model_of([node("Add", ["x", "y"], ["t"]), node("Relu", ["t"], ["y"])]), "cycle through node"),
    "recursion": (make.calling_in_turn(2, make.call("f0")), "limit of 64 deep; a function must not call"),
    "deep calls": (make.calling_in_turn(1000, RELU), "limit of 64 deep"),
    "doubling calls": (make.calling_twice(50, [RELU]), "limit of 1000000 nodes"),
    "doubling empty calls": (make.calling_twice(50, []), "limit of 1000000 nodes"),
    "deep subgraphs": (make.nested_branches(1000), "limit of 64 deep"),
    "symbolic sum": (make.ragged_concatenation(100), "limit of 64 terms"),
    "mlir constant": (
        make.mlir(make.mlir_constant(HUGE)),
        f"line 3: the tensor float32[{HUGE}] is {TOO_LARGE}",
    ),
    "mlir constants": (make.mlir("".join(make.mlir_constant(2**28, f"%k{n}") for n in range(3))), EXPANDS),
    "mlir rank": (make.mlir("", f", %deep: tensor<{'1x' * 65}f32>"), "65 axes, and the limit is 64"),
    "mlir polynomial": (make.mlir_wide_polynomial(40), "limit of 1024 terms"),
    "mlir regions": (make.mlir_branches(1000), "limit of 256 deep"),
    "mlir brackets": ("#deep = " + "[" * 100_000, "line 1: brackets and aliases are nested past"),
    "mlir function types": ("!deep = " + "() -> (" * 100_000, "limit of 256 deep"),
    "mlir deep aliases": (make.mlir_aliases(1000, "[LAST]"), "limit of 256 deep"),
    "mlir doubling aliases": (make.mlir_aliases(60, "[LAST, LAST]"), "limit of 256 MiB"),
    "mlir affine map": (f"#m = affine_map<(d) -> ({'-' * 100_000}d)>", "no use for an affine_map"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_model_past_a_limit(name, tmp_path):
    model, cause = REFUSED[name]
    path = written(tmp_path, model)
    message = refusal("compile", path, "-o", tmp_path / "model.so", launcher=LITTLE_MEMORY)
    assert cause in message
    assert path.name in message


@pytest.mark.parametrize("command", ["run", "verify", "bench"])
def test_other_commands_have_the_limits(command, tmp_path):
    path = written(tmp_path, REFUSED["doubling calls"][0])
    assert "limit of 1000000 nodes" in refusal(command, path, launcher=LITTLE_MEMORY)


def test_sparse_tensors_count_together(tmp_path):
    path = written(tmp_path, adding_sparse(*[[2**28]] * 3))
    assert EXPANDS in refusal("compile", path, "-o", tmp_path / "model.so")


def test_loops_that_multiply_the_work_of_importing(tmp_path):
    path = written(tmp_path, make.nested_loops(25))
    assert "limit of 32 conversions a node" in refusal("compile", path, "-o", tmp_path / "model.so")


@pytest.mark.skipif(not FULL, reason="builds four million operations, so it needs TENON_TEST_FULL=1")
def test_nodes_that_become_too_many_operations(tmp_path):
    path = written(tmp_path, make.calling_twice(13, [node("Sum", ["x"] * 600, ["y"])]))
    assert "limit of 4000000 operations" in refusal("compile", path, "-o", tmp_path / "model.so")


BILLIONS = 2**33
COMPILED = {
    **constants_of(BILLIONS),
    "long loop": model_of(
        [make.loop([node("Cos", ["last"], ["next"])], carried="one")], ONE, scalar("trips", HUGE)
    ),
    "mlir regions": make.mlir_branches(250),
    "mlir brackets in text": make.mlir(
        f"// {'(' * 300}", f', %named: tensor<f32> {{tn.name = "\\"{"[" * 300}"}}'
    ),
}


@pytest.mark.parametrize("name", COMPILED)
def test_what_is_too_dear_to_fold_is_left_to_the_run(name, tmp_path):
    tenon("compile", written(tmp_path, COMPILED[name]), "-o", tmp_path / "model.so", launcher=LITTLE_MEMORY)


def test_folding_stops_and_the_result_stays_right(tmp_path):
    """Each fold only doubles a constant, but all of them would store 128 MiB."""
    doubling = make.repeating("Concat", 26, "bytes", axis=0)
    doubling[-1].output[0] = "k"
    ending = [node("Cast", ["k"], ["wide"], to=onnx.TensorProto.INT64), node("ReduceSum", ["wide"], ["y"])]
    path = written(tmp_path, model_of([*doubling, *ending], scalar("bytes", [1, 2], np.uint8)))
    tenon("compile", path, "-o", tmp_path / "model.so")
    assert (tmp_path / "model.so").stat().st_size < 2**26
    assert result_of(tmp_path / "model.so", 0) == 3 * 2**26


def test_subgraphs_at_the_limit(tmp_path):
    assert result_of(written(tmp_path, make.nested_branches(63)), 3) == -3
