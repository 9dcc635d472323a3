"""A live Keras model as a source: Keras saves it, and the compiler reads the file."""

from __future__ import annotations

import json
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import CompileError, warn
from ._source import Judge, Source


def source_of(model: Any) -> Source:
    kind = type(model).__name__
    if not hasattr(model, "predict_on_batch"):
        raise CompileError(
            f"{kind} is not a Keras model; make one, as in keras.Sequential([keras.Input(shape), layer])"
        )
    if not tensors_of(model, "inputs"):
        if any(base.__name__ == "Sequential" for base in type(model).__mro__):
            raise CompileError(
                f"the Sequential model '{model.name}' has no input shape; start it with keras.Input(shape), "
                "or call its build() method"
            )
        raise CompileError(
            f"'{model.name}' is a subclassed model ({kind}), whose call() is Python code; make a Functional "
            "model of it, as in x = keras.Input(shape); keras.Model(x, model.call(x))"
        )
    return KerasSource(model)


class KerasSource(Source):
    """It has no `key`, so that the model is saved at once, before any more training can change it."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.name = model.name
        self.judge = Judge("Keras", self.predict)
        self.checksums = checksums_of(model)

    def write(self, folder: Path) -> Path:
        try:
            return self.save(folder)
        except (NotImplementedError, TypeError, ValueError) as error:
            raise CompileError(f"Keras cannot save '{self.name}': {error}") from error

    def save(self, folder: Path) -> Path:
        is_keras_2 = hasattr(self.model, "_is_graph_network")
        if is_keras_2:
            self.model.save(folder / "model.h5", include_optimizer=False)
            return folder / "model.h5"
        dated, path = folder / "dated.keras", folder / "model.keras"
        self.model.save(dated)
        copy_reproducibly(dated, path)
        dated.unlink()
        return path

    def predict(self, arrays: list[NDArray[Any]]) -> list[Any]:
        if checksums_of(self.model) != self.checksums:
            warn(f"the weights of {self.name} have changed since it was compiled")
        arguments = nested_like(tensors_of(self.model, "input"), list(arrays))
        return leaves_of(self.model.predict_on_batch(arguments))


def checksums_of(model: Any) -> list[int]:
    return [zlib.crc32(np.asarray(weight).tobytes()) for weight in model.get_weights()]


def tensors_of(model: Any, attribute: str) -> Any:
    """None for a model that has no such symbolic tensors yet, for which versions raise different errors."""
    try:
        return getattr(model, attribute)
    except (AttributeError, ValueError):
        return None


def leaves_of(nest: Any) -> list[Any]:
    """In the order in which Keras flattens, which sorts a dictionary's keys."""
    if isinstance(nest, Mapping):
        nest = [nest[key] for key in sorted(nest)]
    return [leaf for part in nest for leaf in leaves_of(part)] if isinstance(nest, list | tuple) else [nest]


def nested_like(nest: Any, leaves: list[Any]) -> Any:
    """Takes what it uses from the front of `leaves`."""
    if isinstance(nest, Mapping):
        return {key: nested_like(nest[key], leaves) for key in sorted(nest)}
    if isinstance(nest, list | tuple):
        return type(nest)(nested_like(part, leaves) for part in nest)
    return leaves.pop(0)


def copy_reproducibly(source: Path, target: Path) -> None:
    """Leaves out the dates and memory addresses, which would keep the cache from knowing the model again."""
    numbers: dict[int, int] = {}

    def settle(fields: dict[str, Any]) -> dict[str, Any]:
        if "shared_object_id" in fields:
            fields["shared_object_id"] = numbers.setdefault(fields["shared_object_id"], len(numbers) + 1)
        if "keras_version" in fields:
            fields.pop("date_saved", None)
        return fields

    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            with old.open(name) as reader, new.open(zipfile.ZipInfo(name), "w", force_zip64=True) as writer:
                if name in ("config.json", "metadata.json"):
                    writer.write(json.dumps(json.load(reader, object_hook=settle)).encode())
                else:
                    shutil.copyfileobj(reader, writer)
