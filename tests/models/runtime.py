"""As much of tenon/runtime.h as it takes to run a float32 classifier many times."""

import ctypes
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p

import numpy as np
from harness import TENON

TENSOR = 0
FLOAT32 = 1


class Value(ctypes.Structure):
    _fields_ = (
        ("kind", c_int32),
        ("type", c_int32),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("capacity", c_size_t),
        ("flags", c_uint32),
        ("reserved", c_uint32),
    )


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


def scores(artefact, images, batch, threads):
    """Runs `images` through the artefact, `batch` at a time, and stacks the outputs."""
    library = load_library()

    def check(error):
        assert error is None, library.tenon_error_message(error).decode()

    def run(context, chunk):
        shape = (c_int64 * chunk.ndim)(*chunk.shape)
        given, output = Value(TENSOR, FLOAT32, chunk.ndim, shape, chunk.ctypes.data, chunk.nbytes), Value()
        check(library.tenon_run(context, byref(given), 1, byref(output), 1))
        assert output.type == FLOAT32
        elements = ctypes.cast(output.data, POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(elements, tuple(output.shape[: output.rank])).copy()

    with ExitStack() as releases:
        model, context = c_void_p(), c_void_p()
        check(library.tenon_model_load(bytes(artefact), byref(model)))
        releases.callback(library.tenon_model_release, model)
        check(library.tenon_context_create(model, threads, byref(context)))
        releases.callback(library.tenon_context_release, context)
        chunks = np.split(np.ascontiguousarray(images, dtype=np.float32), len(images) // batch)
        return np.concatenate([run(context, chunk) for chunk in chunks])
