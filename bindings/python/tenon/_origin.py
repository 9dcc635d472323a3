"""What a model is compiled from, as a file for the program."""

from __future__ import annotations

import importlib
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _onnx
from ._errors import InputError
from ._files import digest_of_file, is_path
from ._program import Command
from ._proto import ProtoSource
from ._source import Source

_KERAS_PACKAGES = {"keras", "tf_keras"}
# Keras's files, which name no others, are zip archives or HDF5.
_KERAS_SIGNATURES = (b"PK\x03\x04", b"\x89HDF")


class _FileSource(Source):
    def __init__(self, path: str) -> None:
        self.name = path
        self._path = Path(path).absolute()

    def write(self, folder: Path) -> Path:
        return self._path


def _remove(folder: str, owner: int) -> None:
    # A forked child runs its parent's finalisers too.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def changed_error(name: object) -> InputError:
    return InputError(f"{name} has changed or gone since the model was compiled; compile it again")


class Origin:
    """A source, and the file that is written for it when one is first needed."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.key = source.key()
        self._lock = threading.Lock()
        self._path = source.write(Path()) if isinstance(source, _FileSource) else None
        if self.key is None:
            self.path()
        # The user's own files may be replaced later, as by the next export.
        self._digests = self._digests_now() if isinstance(source, _FileSource) else None

    def _digests_now(self) -> list[str] | None:
        try:
            return [digest_of_file(path) for path in self.files()]
        except (OSError, ValueError):
            return None

    def digests(self) -> list[str] | None:
        """Of its `files` as they were when it was given, or None if they cannot be hashed."""
        return self._digests or self._digests_now()

    def path(self) -> Path:
        with self._lock:
            if self._path is None:
                folder = tempfile.mkdtemp(prefix="tenon-")
                remove = weakref.finalize(self, _remove, folder, os.getpid())
                try:
                    self._path = self.source.write(Path(folder))
                except BaseException:
                    remove()
                    raise
            return self._path

    def path_for(self, command: Command) -> Path:
        if self._digests and self._digests != self._digests_now():
            raise changed_error(self.source.name)
        return command.known_as(self.path(), self.source.name)

    def is_at(self, path: Path) -> bool:
        """Whether writing there would replace the model or its weights."""
        try:
            if self._path is None or not path.exists():
                return False
            return path.samefile(self._path) or any(map(path.samefile, self.files()))
        except (OSError, ValueError):
            return False

    def files(self) -> list[Path]:
        """All that the compiler will read. Raises OSError or ValueError if that cannot be told."""
        path = self.path()
        if not path.is_file():
            raise ValueError("the model is not a regular file")
        with path.open("rb") as file:
            if path.suffix == ".mlir" or file.read(4) in _KERAS_SIGNATURES:
                return [path]
        others = [path.parent / location for location in _onnx.external_data_of(path)]
        folder, store = path.parent.resolve(), path.resolve().parent
        if not all(real.is_relative_to(folder) or real.parent == store for real in map(Path.resolve, others)):
            raise ValueError("external data lies outside the model's folder")
        if not all(other.is_file() for other in others):
            raise ValueError("external data is not in a regular file")
        return [path, *others]


def _packages_of(value: object) -> set[str]:
    return {kind.__module__.split(".")[0] for kind in type(value).__mro__}


def _is_proto(value: object) -> bool:
    return getattr(getattr(value, "DESCRIPTOR", None), "full_name", "") == "onnx.ModelProto"


def needs_examples(model: object) -> bool:
    """Whether it is PyTorch's, and so is traced."""
    packages = _packages_of(model)
    is_program = "torch" in packages and not hasattr(model, "__dlpack__")
    return not packages & _KERAS_PACKAGES and (is_program or callable(model))


def origin_of(
    model: Any,
    example_inputs: Any = None,
    example_kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
) -> Origin:
    if isinstance(model, Source):
        return Origin(model)
    # A framework's adapter is imported only for one of its models, so the framework is already loaded.
    if needs_examples(model):
        adapter = importlib.import_module("._torch", __package__)
        return Origin(adapter.source_of(model, example_inputs, example_kwargs, dynamic_shapes))
    if example_kwargs is not None or dynamic_shapes is not None:
        raise TypeError(
            "example_kwargs and dynamic_shapes are for PyTorch; to fix a model's shapes, give shape="
        )
    source: Source
    if is_path(model):
        source = _FileSource(os.fsdecode(model))
    elif _is_proto(model) or isinstance(model, bytes | bytearray | memoryview):
        source = ProtoSource(model)
    elif _packages_of(model) & _KERAS_PACKAGES:
        source = importlib.import_module("._keras", __package__).source_of(model)
    elif isinstance(model, Mapping):
        raise TypeError(
            "a dict, such as a checkpoint, holds weights but no model; load it into its module with "
            "load_state_dict, and give the module and example inputs"
        )
    else:
        raise TypeError(
            "a model is a path, an ONNX ModelProto or its bytes, a PyTorch module or a Keras model, "
            f"and this is a {type(model).__name__}"
        )
    if example_inputs is not None:
        source.examples = example_inputs if isinstance(example_inputs, tuple) else (example_inputs,)
    return Origin(source)
