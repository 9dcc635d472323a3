"""Each reader of external data keeps inside the folder of the file that names it."""

import shutil

import numpy as np
import onnx
import pytest
from faulty_system import start
from harness import TENON
from onnx import TensorProto, helper, numpy_helper
from writers import dense

SECRET = np.eye(4, dtype=np.float32)


def external(name, location, shape=(4, 4)):
    tensor = TensorProto(
        name=name, data_type=TensorProto.FLOAT, dims=shape, data_location=TensorProto.EXTERNAL
    )
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="length", value=str(4 * np.prod(shape)))
    return tensor


def as_initializer(location):
    model = dense(1)
    model.graph.initializer[0].CopyFrom(external("w", location))
    return model


def as_attribute(location):
    model = dense(1)
    del model.graph.initializer[:]
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=external("", location)))
    return model


def as_tensor(location):
    return external("x", location, (1, 4))


#: What the file holds, its name, and the command that reads it.
READERS = {
    "initializer": (as_initializer, "model.onnx", "verify FILE"),
    "attribute": (as_attribute, "model.onnx", "compile FILE --emit onnx -o /dev/null"),
    "input": (as_tensor, "x.pb", "run plain.onnx --target reference --input FILE"),
    "data set": (as_tensor, "x.pb", "eval plain.onnx --target reference --data FILE --predictions /dev/null"),
    "test case": (as_tensor, "test_data_set_0/input_0.pb", "test folder --target reference"),
}


@pytest.fixture(params=READERS)
def read(request, tmp_path):
    """Gives a function of the location, which runs the command. Its `file` is where the message is saved."""
    make, name, words = READERS[request.param]
    file = tmp_path / "folder" / name
    file.parent.mkdir(parents=True)
    onnx.save(dense(1), tmp_path / "plain.onnx")
    if request.param == "test case":
        shutil.copy(tmp_path / "plain.onnx", tmp_path / "folder/model.onnx")
        onnx.save_tensor(numpy_helper.from_array(SECRET[:1]), file.with_name("output_0.pb"))

    def run(location):
        file.write_bytes(make(location).SerializeToString())
        finished = start(TENON, *words.replace("FILE", f"folder/{name}").split(), cwd=tmp_path)
        assert finished.returncode in (0, 1 if request.param == "test case" else 2)
        return finished.stdout + finished.stderr if finished.returncode else None

    run.file = file
    return run


def test_no_location_leads_out(read):
    folder, secret = read.file.parent, read.file.parent.with_name("secret")
    SECRET.tofile(secret)
    (folder / "link").symlink_to(secret)
    (folder / "up").symlink_to("..")
    for location in "../secret", str(secret), "link", "up/secret":
        assert "outside the model's folder" in read(location)


def test_a_store_of_links_may_hold_both(read, tmp_path):
    """As Hugging Face's cache does."""
    (tmp_path / "blobs").mkdir()
    read.file.symlink_to(tmp_path / "blobs/1a")
    for name, place in {"data": "blobs/2b", "stray": "secret"}.items():
        SECRET.tofile(tmp_path / place)
        read.file.with_name(name).symlink_to(tmp_path / place)
    assert read("data") is None
    assert "outside the model's folder" in read("stray")
