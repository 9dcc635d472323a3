"""A compiled model."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from numpy import ndarray

from . import _commands
from ._arrays import holds_all
from ._artefact import Artefact, Run
from ._display import Page, Table
from ._errors import ArtefactError, InputError
from ._files import PathLike, write_whole
from ._options import (
    BenchOptions,
    CalibrateOptions,
    EvaluateOptions,
    ExampleOptions,
    TuneOptions,
    VerifyOptions,
    checked,
    thread_count,
)
from ._ports import Port, in_order, picker, type_text
from ._results import Benchmark, Calibration, Evaluation, Tuning, Verification
from ._subject import Subject

_PICKLE_VERSION = 1
# The forms that a file's name asks for.
_EMITTED = {
    ".onnx": "onnx",
    ".mlir": "ir",
    ".cu": "cuda",
    ".ll": "llvm",
    ".s": "asm",
    ".o": "object",
    ".jar": "jar",
}


class Model:
    """What `tenon.compile` and `tenon.load` return. It never changes, and threads may share it."""

    __module__ = "tenon"

    def __init__(self, subject: Subject) -> None:
        if not isinstance(subject, Subject):
            raise TypeError("a Model comes from tenon.compile or tenon.load")
        self._subject = subject
        self._inputs, self._outputs = subject.ports
        self._flatten = subject.flatten
        # For each number of inputs that a call may give by position.
        self._pickers = [picker(self._inputs[count:]) for count in range(len(self._inputs) + 1)]
        # Loading waits for a call, so that a model for another CPU can still be saved or passed on.
        self._run: Run | None = None

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._outputs

    @property
    def threads(self) -> int | None:
        """The threads of each call, or None for one for each CPU."""
        return self._subject.options.get("threads")

    @property
    def compilation(self) -> dict[str, Any]:
        """The compiler's record of its options and schedule, as `tenon inspect --json` gives it."""
        return copy.deepcopy(self._subject.artefact.compilation) if self._subject.artefact else {}

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        """Runs the model on inputs by position, by name, or in one dict or list.

        Returns one array for one output, and otherwise a tuple.
        """
        count = len(values)
        if (
            named
            or self._flatten
            or count != len(self._inputs)
            or (count == 1 and type(values[0]) is not ndarray and not hasattr(values[0], "__dlpack__"))
        ):
            values = self._arranged(values, named)
        return (self._run or self._load())(values)

    def _arranged(self, values: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """One value for each input, from any form of call."""
        if self._flatten:
            values, named = tuple(self._flatten(values, dict(named))), {}
        elif len(values) == 1 and type(values[0]) is not ndarray:
            only = values[0]
            if isinstance(only, Mapping):
                if twice := only.keys() & named.keys():
                    raise InputError(f"input {min(twice)!r} is given twice")
                values, named = (), {**only, **named}
            elif not named and holds_all(self._inputs, only):
                values = tuple(only)
        return self._ordered(values, named)

    def _ordered(self, values: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Any, ...]:
        if len(values) + len(named) == len(self._inputs):
            try:
                return values + self._pickers[len(values)](named)
            except KeyError:
                pass
        return in_order(self._inputs, values, named)

    def _call_in_order(self, values: tuple[Any, ...]) -> Any:
        return (self._run or self._load())(values)

    def _load(self) -> Run:
        self._run = self._subject.load()
        return self._run

    def with_threads(self, threads: int | None) -> Model:
        """The same compiled model, running each call on this many threads."""
        return Model(
            replace(self._subject, options={**self._subject.options, "threads": thread_count(threads)})
        )

    def save(self, path: PathLike, *, emit: str | None = None) -> None:
        """Writes the artefact, which `tenon.load`, the command line and the C runtime read.

        A name that ends in .nvdla gives a bare loadable. `emit`, or a name that ends in .onnx, .mlir, .cu,
        .ll, .s, .o or .jar, gives another form. Those need the source.
        """
        subject, suffix = self._subject, Path(path).suffix.lower()
        emit = emit or _EMITTED.get(suffix, "artefact")
        is_loadable = subject.artefact is not None and subject.artefact.is_loadable
        if emit != "artefact" or (suffix == ".nvdla" and not is_loadable):
            subject.write(path, emit)
        elif subject.origin and subject.origin.is_at(Path(path)):
            raise InputError(f"{path} is the model itself; choose another name")
        elif is_loadable and suffix == ".so":
            raise InputError(f"{subject.name} is a bare loadable, so save it as a .nvdla file")
        else:
            write_whole(path, subject.compiled.chunks())

    def verify(self, *values: Any, **options: Unpack[VerifyOptions]) -> Verification:
        """Checks the compiled code, kernel by kernel and end to end, as `tenon verify` does.

        The judge is PyTorch or Keras for one of their live models, and otherwise the reference interpreter.
        Without inputs it uses the example inputs, or else seeded ones. A failed check raises nothing.
        """
        return _commands.verify(self._subject, *self._split("verify", values, options, VerifyOptions))

    def evaluate(self, data: Any, labels: Any = None, **options: Unpack[EvaluateOptions]) -> Evaluation:
        """Measures a classifier's accuracy on paths or arrays, as `tenon eval` does."""
        return _commands.evaluate(self._subject, data, labels, _own("evaluate", options, EvaluateOptions))

    def calibrate(
        self, data: Any = None, labels: Any = None, **options: Unpack[CalibrateOptions]
    ) -> Calibration:
        """Finds the ranges for int8, as `tenon calibrate` does."""
        return _commands.calibrate(self._subject, data, labels, _own("calibrate", options, CalibrateOptions))

    def tune(self, data: Any, labels: Any = None, **options: Unpack[TuneOptions]) -> Tuning:
        """Finds the fastest knobs within an accuracy budget, as `tenon tune` does."""
        return _commands.tune(self._subject, data, labels, _own("tune", options, TuneOptions))

    def bench(self, *values: Any, **options: Unpack[BenchOptions]) -> Benchmark:
        """Times whole runs in a process of their own, as `tenon bench` does."""
        return _commands.bench(self._subject, *self._split("bench", values, options, BenchOptions))

    def _split(
        self, method: str, values: tuple[Any, ...], keywords: Mapping[str, Any], known: Any
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The inputs and the options. A keyword that could be either is an option."""
        names = {port.name for port in self._inputs} - known.__optional_keys__
        named = {name: value for name, value in keywords.items() if name in names}
        options = _own(method, {name: value for name, value in keywords.items() if name not in names}, known)
        return self._arranged(values, named) if named else values, options

    def __getstate__(self) -> dict[str, Any]:
        artefact = self._subject.compiled
        return {
            "version": _PICKLE_VERSION,
            "artefact": b"".join(artefact.chunks()),
            "name": self._subject.name,
            "is_loadable": artefact.is_loadable,
            "config": artefact.config,
            "threads": self.threads,
            "flatten": self._flatten,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise ArtefactError(
                f"the pickled model has version {state['version']}, and this Tenon reads up to version "
                f"{_PICKLE_VERSION}; use a newer Tenon"
            )
        artefact = Artefact.from_bytes(
            state["artefact"], state["name"], state["is_loadable"], state["config"]
        )
        options = {"threads": state["threads"], "config": state["config"]}
        Model.__init__(self, Subject(None, artefact, options, state["flatten"]))

    def __copy__(self) -> Model:
        return self

    def __deepcopy__(self, memo: object) -> Model:
        return self

    def _page(self) -> Page:
        record = self._subject.artefact.compilation if self._subject.artefact else self._subject.options
        how = ", ".join(str(record[key]) for key in ("target", "precision") if record.get(key))
        if any(partition.get("emulated") for partition in record.get("partitions", ())):
            how += ", emulated"
        roles: Sequence[tuple[str, Sequence[Port]]] = ("input", self._inputs), ("output", self._outputs)
        rows = [(role, port.name, type_text(port)) for role, ports in roles for port in ports]
        return Page(
            f"tenon.Model of {self._subject.name}{f' ({how})' if how else ''}", tables=[Table((), rows)]
        )

    def __repr__(self) -> str:
        return self._page().text()

    def _repr_html_(self) -> str:
        return self._page().html()


def _own(method: str, options: Mapping[str, Any], known: Any) -> dict[str, Any]:
    """A method's options, with any other Model among them as its subject."""
    if late := ExampleOptions.__optional_keys__ & options.keys():
        raise TypeError(f"{method}() has no option {min(late)!r}, since the model is already compiled")
    return with_subjects(checked(method, options, known))


def with_subjects(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value._subject if isinstance(value, Model) else value for name, value in options.items()}
