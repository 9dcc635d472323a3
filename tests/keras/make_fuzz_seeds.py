"""Writes tests/fuzz/seeds/keras.zip, so that fuzzing and the unit suite need no Keras.

It holds one small model in each container, and an outline of many: the configuration, and the weights'
names and shapes. tests/fuzz/formats/Keras.cpp reads those.
"""

import io
import json
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import conftest  # noqa: F401  It sets Keras up, so it comes first.
import h5py
import keras
import numpy as np
import operations
from draws import Draw, blank_weights
from habits import HABITS
from networks import NETWORKS, RECIPES, random_case

HERE = Path(__file__).parent
UNREAD_SUFFIXES = ("_initializer", "_regularizer", "_constraint")


def trimmed(value: Any) -> Any:
    """Without the settings for training, on which most mutations would be wasted."""
    if isinstance(value, dict):
        return {key: trimmed(item) for key, item in value.items() if not key.endswith(UNREAD_SUFFIXES)}
    return [trimmed(item) for item in value] if isinstance(value, list) else value


def text_of(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def outline(contents: bytes) -> str:
    is_archive = contents.startswith(b"PK")
    if is_archive:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            config, version = archive.read("config.json"), keras.__version__
            contents = archive.read("model.weights.h5")
    arrays, lists = {}, {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            arrays[name] = item.shape
        elif "weight_names" in item.attrs:
            lists[name] = [text_of(weight) for weight in item.attrs["weight_names"]]

    with h5py.File(io.BytesIO(contents)) as file:
        file.visititems(note)
        if not is_archive:
            config, version = file.attrs["model_config"], text_of(file.attrs["keras_version"])
    major, minor = map(int, version.split(".")[:2])
    whole = {"major": major, "minor": minor, "archive": is_archive, "arrays": arrays, "lists": lists}
    return json.dumps(whole | {"model": trimmed(json.loads(config))}, separators=(",", ":"))


def saved(model: Any, suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / f"model{suffix}")
        return path.read_bytes()


def members() -> Iterator[tuple[str, str | bytes]]:
    with blank_weights(keras):
        small = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, activation="relu")])
        models = {name: habit(Draw(keras, name, 0)) for name, habit in HABITS.items()}
        models |= {
            f"ops_{name}": operations.model_of(Draw(keras, name), name) for name in operations.FAMILIES
        }
    models |= {name: random_case(keras, name, 0, 1).model for name in (*RECIPES, *NETWORKS)}
    for suffix in (".keras", ".h5"):
        yield f"small{suffix}", saved(small, suffix)
    for name, model in models.items():
        yield f"{name}.json", outline(saved(model, ".keras"))
    for name in ("nested", "shared_layers", "Bidirectional"):
        yield f"{name}.h5.json", outline(saved(models[name], ".h5"))
    for file in sorted((HERE / "keras2").glob("*.npz")):
        with np.load(file) as arrays:
            yield f"{file.stem}.keras2.json", outline(arrays["model"].tobytes())


if __name__ == "__main__":
    with zipfile.ZipFile(HERE.parent / "fuzz" / "seeds" / "keras.zip", "w") as seeds:
        for member, data in members():
            seeds.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED, 9)
