"""A damaged file gets exit status 2 and a message, and never a signal, a hang or a look at another file."""

import copy
import re
import subprocess
import zipfile

import editing
import h5py
import numpy as np
import pytest
from agreement import SEED, assert_outputs
from harness import FULL, TENON
from test_refusals import message_for

TRIALS = 300 if FULL else 25
KERNEL = (3, 3, 3, 16)


def assert_survives(path, what):
    """Damage may go unnoticed, as in a weight's value, but it is no fault of Tenon's."""
    command = [TENON, "inspect", path]
    finished = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=60, check=False
    )
    assert finished.returncode in (0, 2), f"{what}: status {finished.returncode}\n{finished.stderr}"
    assert "HDF5-DIAG" not in finished.stderr
    assert finished.returncode == 0 or path.name in finished.stderr, f"{what}: {finished.stderr}"
    return finished.returncode


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.999])
def test_a_cut_file(kept, path):
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert re.search("cut|truncated", message_for(path))


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"Notes about a model.\n", "not .*Keras")])
def test_another_kind_of_file(content, cause, path):
    path.write_bytes(content)
    assert re.search(cause, message_for(path))


def test_hdf5_that_holds_something_else(tmp_path):
    with h5py.File(tmp_path / "readings.h5", "w") as file:
        file["temperature"] = np.arange(5.0)
    assert "Keras" in message_for(tmp_path / "readings.h5")


@pytest.mark.parametrize("path", [".keras"], indirect=True)
@pytest.mark.parametrize("member", ["config.json", "model.weights.h5"])
@pytest.mark.parametrize("is_cut", [False, True])
def test_a_member_that_is_missing_or_cut(member, is_cut, path):
    with editing.members(path) as contents:
        whole = contents.pop(member)
        if is_cut:
            contents[member] = whole[: len(whole) // 2]
    assert re.search(f"{member}|configuration is not valid JSON", message_for(path))


@pytest.mark.parametrize("path", [".keras"], indirect=True)
def test_a_weight_that_fails_the_archive_checksum(classifier, path):
    kernel = classifier.model.get_layer("stem").get_weights()[0].tobytes()
    path.write_bytes(path.read_bytes().replace(kernel, kernel[::-1]))
    assert re.search("CRC|checksum|damaged", message_for(path))


@pytest.mark.parametrize(
    "replacement",
    [
        None,
        np.ones((3, 3, 16, 3), "f4"),
        np.ones(432, "f4"),
        np.ones((2, 2, 3, 16), "f4"),
        np.full(KERNEL, b"a"),
    ],
    ids=["missing", "transposed", "flat", "smaller", "text"],
)
def test_a_wrong_weight(replacement, path):
    with editing.hdf5(path) as file:
        name = editing.dataset_shaped(file, KERNEL)
        del file[name]
        if replacement is not None:
            file[name] = replacement
    assert "stem" in message_for(path)


def test_a_weight_that_was_never_written(path):
    """HDF5 would give zeros for it, in any amount that the file declares."""
    with editing.hdf5(path) as file:
        name = editing.dataset_shaped(file, KERNEL)
        del file[name]
        file.create_dataset(name, (3, 3, 3, 1 << 40), "f4", chunks=(1, 1, 1, 1024))
    with editing.architecture(path) as model:
        editing.layer_named(model, "stem")["config"]["filters"] = 1 << 40
    assert "too large" in message_for(path)


@pytest.mark.parametrize("means", ["link", "storage", "virtual"])
def test_a_weight_in_another_file(means, path, tmp_path):
    """HDF5's ways to point outside a file are refused, though the other file is there and would fit."""
    other = tmp_path / "other"
    with h5py.File(other, "w") as file:
        file["kernel"] = np.ones(KERNEL, "f4")
    with editing.hdf5(path) as file:
        name = editing.dataset_shaped(file, KERNEL)
        del file[name]
        if means == "link":
            file[name] = h5py.ExternalLink(str(other), "kernel")
        elif means == "storage":
            file.create_dataset(name, KERNEL, "f4", external=[(str(other), 0, 4 * np.prod(KERNEL))])
        else:
            layout = h5py.VirtualLayout(KERNEL, "f4")
            layout[...] = h5py.VirtualSource(str(other), "kernel", KERNEL)
            file.create_virtual_dataset(name, layout)
    assert re.search("another file|other files|external|outside|link", message_for(path))


def test_a_link_to_itself(path):
    with editing.hdf5(path) as file:
        name = editing.dataset_shaped(file, KERNEL)
        del file[name]
        file[name] = h5py.SoftLink(f"/{name}")
    message_for(path)


def wrapped(inner, level, calls):
    """A functional model that calls `inner` on its input, and then on each result."""

    def tensor(layer, call):
        config = {"shape": [None, 2], "dtype": "float32", "keras_history": [layer, call, 0]}
        return {"args": [{"class_name": "__keras_tensor__", "config": config}], "kwargs": {}}

    name = inner["config"]["name"]
    first = {
        "class_name": "InputLayer",
        "config": {"name": "in", "batch_shape": [None, 2]},
        "inbound_nodes": [],
    }
    inbound = [tensor("in", 0), *(tensor(name, call) for call in range(calls - 1))]
    layers = [{**first, "name": "in"}, {**inner, "name": name, "inbound_nodes": inbound}]
    # Among the outputs, Keras also counts the call that defined a model.
    last = calls if inner["class_name"] == "Functional" else calls - 1
    ports = {"input_layers": [["in", 0, 0]], "output_layers": [[name, last, 0]]}
    return {"class_name": "Functional", "config": {"name": f"level{level}", "layers": layers, **ports}}


@pytest.mark.parametrize(
    ("levels", "calls", "cause"), [(30, 2, "limit of 200000 operations"), (100, 1, "nested more than 200")]
)
def test_models_nested_past_a_limit(levels, calls, cause, classifier, tmp_path):
    path = tmp_path / "given.keras"
    classifier.model.save(path)
    nested = {"class_name": "ReLU", "config": {"name": "clip"}}
    for level in range(levels):
        nested = wrapped(nested, level, calls)
    with editing.architecture(path) as model:
        model.update(nested)
    with editing.hdf5(path) as file:
        file.clear()
    assert cause in message_for(path)


def test_layers_in_a_circle(path):
    with editing.architecture(path) as model:
        clip, flat = (editing.layer_named(model, name) for name in ("clip", "flat"))
        clip["inbound_nodes"] = flat["inbound_nodes"]
    assert re.search("clip|shrink", message_for(path))


def test_other_ways_to_store_the_same_weights(classifier, path, tmp_path):
    with editing.hdf5(path) as file:
        name = editing.dataset_shaped(file, KERNEL)
        kernel = file[name][...]
        del file[name]
        file.create_dataset(name, data=kernel.astype(">f4"), compression="gzip", shuffle=True)
    if path.suffix == ".keras":
        with editing.members(path, zipfile.ZIP_DEFLATED):
            pass
    assert_outputs(path, classifier.inputs, classifier.expected(), tmp_path)


def test_damaged_bytes(path):
    """In an archive it is the weights that are damaged, under a checksum that fits."""
    whole, random = path.read_bytes(), np.random.default_rng(SEED)

    def damaged(data):
        array = np.frombuffer(data, np.uint8).copy()
        # Much of an HDF5 file is unused zeros.
        array[random.choice(np.flatnonzero(array), 6) + random.integers(-1, 1, 6)] = random.integers(
            0, 256, 6
        )
        return array.tobytes()

    statuses = set()
    for trial in range(TRIALS):
        path.write_bytes(damaged(whole) if path.suffix == ".h5" else whole)
        if path.suffix == ".keras":
            with editing.members(path) as contents:
                contents["model.weights.h5"] = damaged(contents["model.weights.h5"])
        statuses.add(assert_survives(path, f"trial {trial}"))
    assert 2 in statuses


def places_in(value):
    """Each container and key, but for the settings that only training reads."""
    for key in value if isinstance(value, dict) else range(len(value)):
        if not re.search("initializer|regularizer|constraint", str(key)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places_in(value[key])


def test_damaged_architecture(path):
    whole, random = path.read_bytes(), np.random.default_rng(SEED)
    strangers = [None, -1, 0, 2**31, 2**63 - 1, 1e30, 0.5, True, "", "stem", [], [[]], [None], [1, 2, 3], {}]
    statuses = set()
    for _ in range(TRIALS):
        path.write_bytes(whole)
        with editing.architecture(path) as model:
            places = list(places_in(model))
            holder, key = places[random.integers(len(places))]
            holder[key] = copy.deepcopy(strangers[random.integers(len(strangers))])
        statuses.add(assert_survives(path, f"{key} = {holder[key]!r}"))
    assert 2 in statuses
