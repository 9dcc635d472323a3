"""Tenon's runtime library, through its C interface."""

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.runners import Arrays, Call, Job, RunnerError

ELEMENT_TYPES = {"float32": 1, "int64": 7}


class Value(ctypes.Structure):
    """`tenon_value`."""

    _fields_ = (
        ("kind", c_int32),
        ("type", c_int32),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("capacity", c_size_t),
        ("flags", c_uint32),
        ("present", c_uint32),
        ("count", c_size_t),
    )


def open_library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name in ("model_load", "model_description", "input", "context_create", "run"):
        getattr(library, f"tenon_{name}").restype = c_void_p
    library.tenon_info_name.restype = library.tenon_error_message.restype = c_char_p
    library.tenon_cpu_has_feature.restype = ctypes.c_bool
    return library


def has_bf16_instructions(library_path: str) -> bool:
    return any(map(open_library(library_path).tenon_cpu_has_feature, (b"avx512bf16", b"bf16")))


def has_byte_dots(library_path: str) -> bool:
    return any(map(open_library(library_path).tenon_cpu_has_feature, (b"avx512vnni", b"avxvnni", b"dotprod")))


def value_of(array: NDArray[Any]) -> Value:
    return Value(
        type=ELEMENT_TYPES[array.dtype.name],
        rank=array.ndim,
        shape=(c_int64 * array.ndim)(*array.shape),
        data=array.ctypes.data,
        capacity=array.nbytes,
    )


class Runner:
    """The model and its context last as long as the process."""

    warm_up_runs = 1

    def __init__(self, job: Job, inputs: Arrays) -> None:
        self._library = library = open_library(job.tenon_library)
        model, context = c_void_p(), c_void_p()
        self._check(library.tenon_model_load(os.fsencode(job.model), byref(model)))
        self._check(library.tenon_context_create(model, job.threads, byref(context)))
        description = c_void_p(library.tenon_model_description(model))
        infos = (c_void_p(library.tenon_input(description, c_size_t(index))) for index in range(len(inputs)))
        self._inputs = [inputs[library.tenon_info_name(info).decode()] for info in infos]
        self._output = Value()
        values = (Value * len(inputs))(*map(value_of, self._inputs))
        self._arguments = (context, values, c_size_t(len(inputs)), byref(self._output), c_size_t(1))
        self._run = library.tenon_run

    def run(self) -> None:
        if error := self._run(*self._arguments):
            self._check(error)

    def output(self) -> NDArray[Any]:
        data = ctypes.cast(self._output.data, POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(data, tuple(self._output.shape[: self._output.rank]))

    def _check(self, error: int | None) -> None:
        if error:
            raise RunnerError(self._library.tenon_error_message(c_void_p(error)).decode())


def idle_call(job: Job) -> Call:
    """Calls a function that does nothing, so that the runtime's own cost of a run stays in Tenon's time."""
    nothing = open_library(job.tenon_library).tenon_error_code_of
    no_error = c_void_p()
    return lambda: nothing(no_error)
