"""As much of tenon/runtime.h as it takes to load an artefact once and run it on many tensors."""

import ctypes
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p

import numpy as np
from harness import TENON, tenon_json
from onnx import helper

from benchmarks.runners.tenon import Value

TENSOR = 0


def load_library():
    library = ctypes.CDLL(str(TENON.parents[1] / "lib/libtenon_runtime.so"))
    for name, result, parameters in [
        ("tenon_error_message", c_char_p, [c_void_p]),
        ("tenon_model_load", c_void_p, [c_char_p, POINTER(c_void_p)]),
        ("tenon_model_release", None, [c_void_p]),
        ("tenon_context_create", c_void_p, [c_void_p, c_int, POINTER(c_void_p)]),
        ("tenon_context_release", None, [c_void_p]),
        ("tenon_run", c_void_p, [c_void_p, POINTER(Value), c_size_t, POINTER(Value), c_size_t]),
    ]:
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


def value_of(array):
    """The runtime numbers element types as ONNX does. `array` must outlive the value."""
    shape = (c_int64 * array.ndim)(*array.shape)
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    return Value(TENSOR, element, array.ndim, shape, array.ctypes.data, array.nbytes)


def copy_of(value):
    array = np.empty(value.shape[: value.rank], helper.tensor_dtype_to_np_dtype(value.type))
    ctypes.memmove(array.ctypes.data, value.data, array.nbytes)
    return array


@contextmanager
def loaded(artefact, threads=1):
    """Gives a function from a list of input arrays, in graph order, to the list of outputs."""
    library = load_library()
    output_count = len(tenon_json("inspect", artefact)["outputs"])
    model, context = c_void_p(), c_void_p()

    def check(error):
        assert error is None, library.tenon_error_message(error).decode()

    def run(arrays):
        arrays = [np.asarray(array, order="C") for array in arrays]
        inputs, outputs = (Value * len(arrays))(*map(value_of, arrays)), (Value * output_count)()
        check(library.tenon_run(context, inputs, len(inputs), outputs, len(outputs)))
        return [copy_of(output) for output in outputs]

    with ExitStack() as releases:
        check(library.tenon_model_load(bytes(artefact), byref(model)))
        releases.callback(library.tenon_model_release, model)
        check(library.tenon_context_create(model, threads, byref(context)))
        releases.callback(library.tenon_context_release, context)
        yield run
