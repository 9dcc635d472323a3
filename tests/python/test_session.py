"""tenon.InferenceSession, beside ONNX Runtime's."""

import harness
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_array_equal
from small_models import NEGATE, PAIR, UNSUPPORTED, classifier, noise, parsed, written

import tenon

A, B = noise(2, 3, seed=1), noise(2, 3, seed=2)
MIXED = """(double[?, 2] x, seq(int64[?]) items, optional(float16[3]) extra, bool flag, double[2] w) =>
           (double[?, ?] y, seq(int64[?]) same, bool has, bool other) {
    y = Add(x, w)
    same = Identity(items)
    has = OptionalHasElement(extra)
    other = Not(flag) }"""


def both(model):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return tenon.InferenceSession(source), onnxruntime.InferenceSession(source)


def described(values):
    return [(value.name, value.type, value.shape) for value in values]


@pytest.mark.parametrize(
    "model", [parsed(PAIR), classifier(), parsed(MIXED, w=np.ones(2))], ids=["pair", "cnn", "mixed"]
)
def test_a_model_is_described_as_onnx_runtime_does(model):
    model.producer_name, model.model_version, model.doc_string = "maker", 3, "About"
    onnx.helper.set_model_props(model, {"names": "['cat']", "stride": "32"})
    ours, theirs = both(model)
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    assert described(ours.get_outputs()) == described(theirs.get_outputs())
    for name, value in vars(ours.get_modelmeta()).items():
        assert value == getattr(theirs.get_modelmeta(), name)


def test_a_real_model_agrees():
    ours, theirs = both(harness.data_file("onnx/mnist_cntk.onnx"))
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    feed = {ours.get_inputs()[0].name: noise(1, 1, 28, 28)}
    harness.assert_agree(*ours.run(None, feed), *theirs.run(None, feed))


@pytest.mark.parametrize("names", [None, [], ["less"], ("less", "sum")])
def test_run_gives_a_list_of_the_outputs_named(names):
    ours, theirs = (session.run(names, {"b": B, "a": A.tolist()}) for session in both(parsed(PAIR)))
    assert type(ours) is list
    assert_array_equal(ours, theirs, strict=True)


def test_shapes_that_the_model_leaves_out_or_misnames():
    unranked = parsed("(float[] x) => (float[] y) { y = Neg(x) }")
    ours, theirs = both(unranked)
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    for x in A, A[0], A:
        assert_array_equal(ours.run(None, {"x": x}), [-x])
    with pytest.raises(tenon.InputError, match="no value is given for input 'x'"):
        ours.run(None, {})
    ours, theirs = both(parsed("(float[N] a, float[N] b) => (float[M] y) { y = Concat<axis = 0>(a, b) }"))
    feed = {"a": A[0], "b": B[0, :2]}
    assert_array_equal(ours.run(None, feed), theirs.run(None, feed))


def test_onnx_runtimes_arguments(tmp_path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 3
    path = written(parsed(NEGATE), tmp_path / "m.onnx")
    session = tenon.InferenceSession(str(path), sess_options=options, providers=["CPUExecutionProvider"])
    assert session._model.threads == 3
    results = session.run(output_names=["y"], input_feed={"x": A}, run_options=onnxruntime.RunOptions())
    assert_array_equal(results, [-A])
    with pytest.warns(tenon.TenonWarning, match="no CUDAExecutionProvider"):
        session = tenon.InferenceSession(path, None, [("CUDAExecutionProvider", {}), "CPUExecutionProvider"])
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert tenon.InferenceSession(path, shape=(5, 3)).get_outputs()[0].shape == [5, 3]


def test_a_compiled_model_is_a_session_too(tmp_path):
    model = tenon.compile(parsed(PAIR), output=tmp_path / "m.so")
    for source in model, tmp_path / "m.so":
        session = tenon.InferenceSession(source, threads=1)
        assert described(session.get_outputs()) == [
            (name, "tensor(float)", ["N", 3]) for name in ("sum", "less")
        ]
        assert_array_equal(session.run(["less"], {"a": A, "b": B}), [A - B])
        with pytest.raises(tenon.InputError, match="already compiled"):
            tenon.InferenceSession(source, precision="bf16")


def test_mistakes_are_explained():
    session = tenon.InferenceSession(parsed(PAIR))
    for names, feed, message in (
        (["z"], {"a": A, "b": B}, "no output named 'z'; the model's outputs are 'sum', 'less'"),
        (None, {"a": A}, "no value is given for input 'b'"),
        (None, {"a": A, "b": B, "c": A}, "no input named 'c'"),
        (None, {"a": A, "b": B.T}, "must have shape Nx3"),
    ):
        with pytest.raises(tenon.InputError, match=message):
            session.run(names, feed)
    with pytest.raises(TypeError, match="a list of outputs' names"):
        session.run("sum", {"a": A, "b": B})
    for source in parsed(UNSUPPORTED), "absent.onnx", b"\x01":
        with pytest.raises(tenon.CompileError):
            tenon.InferenceSession(source)


def test_providers_in_the_place_of_the_options_are_refused():
    with pytest.raises(TypeError, match="sess_options must be a SessionOptions, and is a list"):
        tenon.InferenceSession(parsed(PAIR), ["CUDAExecutionProvider"])
