"""Calling a model: arguments, element types, memory, threads and forks."""

import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto
from small_models import NEGATE, PAIR, cast, in_new_process, noise, parsed, product, written

import tenon

A, B = noise(2, 3, seed=1), noise(2, 3, seed=2)


@pytest.fixture(scope="module")
def pair():
    return tenon.compile(parsed(PAIR), threads=1)


@pytest.fixture(scope="module")
def negate():
    return tenon.compile(parsed(NEGATE), threads=1)


class OnlyDLPack:
    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        if self.device != 1:
            raise BufferError("not on the CPU")
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


def test_one_output_is_an_array_and_several_are_a_tuple(negate, pair):
    assert type(negate(A)) is np.ndarray
    for results in pair(A, B), pair(A, b=B), pair(b=B, a=A), pair({"b": B, "a": A}), pair([A, B]):
        assert type(results) is tuple
        assert_array_equal(results, (A + B, A - B), strict=True)


def test_ports_describe_the_model(pair):
    assert pair.inputs == tuple(tenon.Port(name, np.dtype("float32"), ("N", 3)) for name in "ab")
    assert [str(port) for port in pair.outputs] == ["sum: float32[N, 3]", "less: float32[N, 3]"]


def test_an_input_may_be_named_self():
    assert tenon.compile(parsed("(float self) => (float y) { y = Neg(self) }"))(self=2) == -2


@pytest.mark.parametrize(
    ("positional", "named", "message"),
    [
        ((A,), {}, "no value is given for input 'b'; the model's inputs are 'a', 'b'"),
        ((A, B, A), {}, "3 inputs were given"),
        ((A,), {"a": A}, "input 'a' is given twice"),
        (({"a": A, "b": B},), {"a": A}, "input 'a' is given twice"),
        ((A, B), {"c": A}, "there is no input named 'c'"),
        ((A, B[:1]), {}, r"input 'b' must have shape Nx3, but has 1x3 \(N = 2"),
        ((A, B[0]), {}, "input 'b' must have shape Nx3, but has 3"),
        (
            (A, B.astype(np.float64)),
            {},
            r"'b' must have type float32, but has float64; .*astype\('float32'\)",
        ),
        ((A, B.view(np.int32)), {}, "'b' must have type float32, but has int32"),
        ((A, None), {}, "input 'b': .* found None"),
        ((A, "b.npy"), {}, "input 'b': .* found str"),
        ((A, [[1, 2, 3], [4]]), {}, "input 'b': the value is not an array of numbers"),
        ((A, [[1e39] * 3] * 2), {}, r"float32 cannot hold 1e\+39"),
        ((A, np.ma.masked_less(B, 0)), {}, "masked"),
        ((A, OnlyDLPack(B, device=2)), {}, "not in the CPU's memory"),
    ],
)
def test_wrong_arguments_are_refused_and_leave_the_model_usable(pair, positional, named, message):
    with pytest.raises(tenon.InputError, match=message):
        pair(*positional, **named)
    assert_array_equal(pair(A, B)[0], A + B)


def misaligned(array):
    result = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)
    result[...] = array
    assert not result.flags.aligned
    return result


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        misaligned,
        OnlyDLPack,
        np.ndarray.tolist,
        memoryview,
        list,
        lambda x: [x],
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
        lambda x: x.astype(x.dtype.newbyteorder()),
        lambda x: x.view(np.recarray),
        lambda x: OnlyDLPack(np.asfortranarray(x)),
    ],
)
def test_every_form_of_an_array_gives_the_same_result(negate, form):
    assert_array_equal(negate(form(A)), -A, strict=True)


def test_broadcast_and_empty_arrays(negate):
    assert_array_equal(negate(np.broadcast_to(A[0], (4, 3))), np.tile(-A[0], (4, 1)))
    assert_array_equal(negate([A[0]]), -A[:1], strict=True)
    assert negate(A[:0]).shape == (0, 3)


def test_numbers_take_the_models_type_if_it_holds_them():
    model = tenon.compile(
        parsed("(uint8 x, bool c) => (uint8 y, bool d) { y = Add(x, x) d = Not(c) }"),
    )
    for value in 100, 100.0, np.int64(100), np.array(100, np.uint8):
        y, d = model(value, True)
        assert (y.shape, y.dtype, y, d.dtype, d) == ((), np.uint8, 200, np.bool_, False)
    for x, c in (256, True), (-1, True), (1.5, True), (float("nan"), True), (1, 2), (2**70, True), (1j, True):
        with pytest.raises(tenon.InputError):
            model(x, c)


@pytest.mark.parametrize(
    ("element", "values"),
    [
        (TensorProto.FLOAT16, [1.5, -2, 65504]),
        (TensorProto.BFLOAT16, [1.5, -2, 2.0**100]),
        (TensorProto.FLOAT8E4M3FN, [1.5, -2, 448]),
        (TensorProto.FLOAT4E2M1, [1.5, -2, 6]),
        (TensorProto.INT4, [-8, -1, 7]),
        (TensorProto.UINT2, [0, 1, 3]),
        (TensorProto.BOOL, [0, 1, 1]),
    ],
)
def test_narrow_types_go_in_and_come_out(element, values):
    floats = np.array(values, np.float32)
    narrow = floats.astype(onnx.helper.tensor_dtype_to_np_dtype(element))
    widen = tenon.compile(cast(element, TensorProto.FLOAT))
    assert_array_equal(widen(narrow), floats, strict=True)
    assert_array_equal(widen(values), floats, strict=True)
    result = tenon.compile(cast(TensorProto.FLOAT, element))(floats)
    assert (result.dtype, result.tobytes()) == (narrow.dtype, narrow.tobytes())


def test_torch_tensors_pass_through_dlpack(negate):
    torch = pytest.importorskip("torch")
    for tensor in torch.tensor(A), torch.tensor(A, requires_grad=True), torch._neg_view(torch.tensor(-A)):
        assert_array_equal(negate(tensor), -A)
    result = negate(A)
    assert torch.from_dlpack(result).data_ptr() == result.ctypes.data
    halves = torch.arange(8, dtype=torch.bfloat16)[1::2]
    assert_array_equal(tenon.compile(cast(TensorProto.BFLOAT16, TensorProto.FLOAT))(halves), [1, 3, 5, 7])
    view = tenon._arrays.as_array(halves)
    assert (view.dtype, view.ctypes.data) == (ml_dtypes.bfloat16, halves.data_ptr())


def test_a_dense_torch_tensor_is_read_without_python(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(tenon._artefact, "for_runtime", lambda *_: pytest.fail("Python converted it"))
    for element, dtype in (
        (TensorProto.FLOAT, torch.float32),
        (TensorProto.BFLOAT16, torch.bfloat16),
        (TensorProto.INT64, torch.int64),
    ):
        whole = torch.arange(5, dtype=dtype)
        references = sys.getrefcount(whole), whole._use_count()
        model = tenon.compile(cast(element, TensorProto.DOUBLE))
        assert (model(whole).tolist(), model(whole[2:]).tolist()) == ([0, 1, 2, 3, 4], [2, 3, 4])
        assert (sys.getrefcount(whole), whole._use_count()) == references
        whole.resize_(100)


def test_torch_tensors_that_are_not_what_their_memory_holds(negate):
    torch = pytest.importorskip("torch")
    x = torch.tensor(A)
    for tensor in (
        x.T.contiguous().T,
        x[:1].expand(2, 3),
        x[:0],
        torch.nn.Parameter(x),
        torch.complex(x, x).conj().imag,
        torch._efficientzerotensor(3, 3)[1:],
        torch.frombuffer(bytearray(b"\0" + A.tobytes()), dtype=torch.float32, offset=1).view(2, 3),
    ):
        assert negate(tensor).tolist() == [[-number for number in row] for row in tensor.clone().tolist()]
    assert negate.verify(x)
    x.resize_(100).resize_(2, 3)
    freed = x.clone()[1:]
    freed.untyped_storage().resize_(0)
    for attempt in (
        lambda: negate(freed),
        lambda: negate(x.to("meta")),
        lambda: negate(x.to_sparse()),
        lambda: torch.vmap(negate)(x[None]),
        lambda: torch.func.functionalize(lambda tensor: negate(tensor[1:]))(x),
    ):
        with pytest.raises(tenon.InputError, match="not in memory of its own"):
            attempt()
    with pytest.raises(tenon.InputError, match=r"has int32; convert it, as with \.to\(torch\.float32\)"):
        negate(x.int())


def test_any_byte_but_zero_is_true():
    torch = pytest.importorskip("torch")
    model, stored = tenon.compile(cast(TensorProto.BOOL, TensorProto.FLOAT)), np.uint8([0, 1, 2, 255])
    for mask in stored.view(bool), torch.tensor(stored).view(torch.bool), stored.repeat(2).view(bool)[::2]:
        assert model(mask).tolist() == [0, 1, 1, 1]
    assert model.verify(stored.view(bool), expected=np.float32([0, 1, 1, 1]))


@pytest.mark.parametrize("form", [np.asarray, OnlyDLPack])
def test_a_call_allocates_its_output_and_no_copy(negate, form):
    large = form(noise(100_000, 3))
    negate(large)
    tracemalloc.start()
    result = negate(large)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.nbytes <= peak < 1.1 * result.nbytes


def test_outputs_are_new_arrays():
    model = tenon.compile(
        parsed(
            """(float[N] x) => (float[N] y, float[N] z, int64[1, ?] at) {
            y = Identity(x)
            z = Identity(x)
            at = NonZero(x) }"""
        )
    )
    assert model.outputs[2].shape == (1, None)
    x = np.float32([0, 5, 7])
    first, second = model(x), model(x[::-1].copy())
    assert [result.tolist() for result in first] == [[0, 5, 7], [0, 5, 7], [[1, 2]]]
    assert second[2].tolist() == [[0, 1]]
    assert all(result.flags.owndata and result.flags.writeable for result in first + second)
    assert model(0 * x)[2].shape == (1, 0)


def test_calls_leak_no_references(pair):
    strided = np.asfortranarray(B)
    watched = A, strided, A.dtype
    pair(A, strided)
    before = [sys.getrefcount(value) for value in watched]
    for _ in range(100):
        pair(A, strided)
        with pytest.raises(tenon.InputError):
            pair(A, B[:1])
    assert [sys.getrefcount(value) for value in watched] == before


@pytest.mark.parametrize("target", ["cpu", "reference"])
def test_sequences_are_lists_and_absent_optionals_are_none(target):
    graph = """(seq(float[?]) items, float[M] x, optional(float[?]) extra) =>
               (seq(float[?]) longer, optional(float[?]) same, bool has) {
        longer = SequenceInsert(items, x)
        same = Identity(extra)
        has = OptionalHasElement(extra) }"""
    model = tenon.compile(parsed(graph), target=target)
    assert [port.kind for port in model.inputs] == ["sequence", "tensor", "optional"]
    longer, same, has = model([np.float32([1, 2]), [], [3]], [4, 5, 6], [7])
    assert ([item.tolist() for item in longer], same.tolist(), has) == (
        [[1, 2], [], [3], [4, 5, 6]],
        [7],
        True,
    )
    longer, same, has = model([], [4])
    assert ([item.tolist() for item in longer], same, has) == ([[4]], None, False)
    with pytest.raises(tenon.InputError, match="is a sequence, so give a list"):
        model(A, [4])
    assert model.verify([[1, 2], [3]], [4], None, against="onnxruntime" if target == "reference" else None)


def test_many_threads_share_one_model():
    weights = noise(64, 64)
    model = tenon.compile(product(weights), threads=2)

    def work(seed):
        x = noise(1 + seed % 40, 64, seed=seed)
        assert_allclose(model(x), x @ weights, atol=1e-4)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(600)))


def test_other_threads_run_during_a_call():
    model = tenon.compile(product(noise(512, 512)), threads=1)
    x = noise(2000, 512)
    model(x)
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    # The GIL now changes hands only where its holder lets go.
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(500):
            if not ran:
                model(x)
        ran_during_a_call = bool(ran)
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert ran_during_a_call


def test_a_forked_child_can_call_and_drop_a_model(tmp_path):
    script = """
        import os, signal, sys, numpy as np, tenon
        model = tenon.compile(open(sys.argv[1], "rb").read(), threads=3)
        unused = model.with_threads(2)
        x = np.ones((512, 256), np.float32)
        expected = model(x)
        unused(x)
        if os.fork() == 0:
            signal.alarm(60)
            same = np.array_equal(model(x), expected)
            del model, unused
            sys.exit(0 if same else 1)
        print(os.wait()[1], np.array_equal(model(x), expected), model.verify(x[:1]).passed)
    """
    assert in_new_process(script, written(product(noise(256, 256)), tmp_path / "m.onnx")) == "0 True True\n"


def test_multiprocessing_forks_while_other_threads_call_and_load(tmp_path):
    script = """
        import multiprocessing, sys, threading, warnings, numpy as np, tenon
        warnings.filterwarnings("ignore", message=".*multi-threaded")
        tenon.compile(sys.argv[1]).save(sys.argv[2])
        model = tenon.load(sys.argv[2], threads=3)
        x = np.arange(64 * 256, dtype=np.float32).reshape(64, 256)
        expected, done = model(x), threading.Event()

        def agrees(_):
            fresh = tenon.load(sys.argv[2], threads=2)
            return np.array_equal(model(x), expected) and np.array_equal(fresh(x), expected)

        def keep_busy():
            while not done.is_set():
                assert agrees(0)

        for _ in range(2):
            threading.Thread(target=keep_busy).start()
        try:
            with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
                print(sum(pool.map_async(agrees, range(12), chunksize=1).get(300)))
        finally:
            done.set()
    """
    source = written(product(noise(256, 256)), tmp_path / "m.onnx")
    assert in_new_process(script, source, tmp_path / "m.so") == "12\n"


def test_python_exits_cleanly_while_daemon_threads_call(tmp_path):
    script = """
        import sys, threading, time, numpy as np, tenon
        def serve(model=tenon.compile(sys.argv[1], threads=1), x=np.ones((9, 3), np.float32)):
            while True:
                model(x)
        for _ in range(3):
            threading.Thread(target=serve, daemon=True).start()
        time.sleep(0.1)
    """
    assert in_new_process(script, written(parsed(NEGATE), tmp_path / "m.onnx")) == ""


def test_importing_loads_no_framework():
    script = """
        import sys, tenon
        print(sorted({"keras", "ml_dtypes", "onnx", "onnxruntime", "ray", "torch"} & set(sys.modules)))
        print(tenon.backend.supports_device("CPU"))
    """
    assert in_new_process(script) == "[]\nTrue\n"
