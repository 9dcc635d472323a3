"""Changes one part of a saved model, in either format."""

import contextlib
import io
import json
import zipfile

import h5py


@contextlib.contextmanager
def members(path, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    yield contents
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)


@contextlib.contextmanager
def hdf5(path):
    """The file itself, or the archive's weights."""
    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            yield file
        return
    with members(path) as contents:
        buffer = io.BytesIO(contents["model.weights.h5"])
        with h5py.File(buffer, "r+") as file:
            yield file
        contents["model.weights.h5"] = buffer.getvalue()


@contextlib.contextmanager
def architecture(path):
    if path.suffix == ".h5":
        with hdf5(path) as file:
            model = json.loads(file.attrs["model_config"])
            yield model
            file.attrs["model_config"] = json.dumps(model)
        return
    with members(path) as contents:
        model = json.loads(contents["config.json"])
        yield model
        contents["config.json"] = json.dumps(model).encode()


def layer_named(model, name):
    (layer,) = (layer for layer in model["config"]["layers"] if layer["config"]["name"] == name)
    return layer


def dataset_shaped(file, shape):
    """The name of the only weight of that shape."""
    names = []
    file.visititems(lambda name, item: names.append(name) if getattr(item, "shape", None) == shape else None)
    (name,) = names
    return name
