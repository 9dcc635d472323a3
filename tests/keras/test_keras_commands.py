"""Each command takes a Keras file, and speaks of its layers by their names."""

import json

import numpy as np
from agreement import assert_outputs, input_options
from harness import assert_agree, refusal, saved, tenon, tenon_json

from benchmarks import peer


def test_inspect(path):
    report = tenon_json("inspect", path)
    (picture,), (scores,) = report["inputs"], report["outputs"]
    assert (picture["name"], picture["shape"][1:]) == ("picture", [8, 8, 3])
    assert (scores["name"], scores["shape"][1:]) == ("scores", [5])
    assert isinstance(picture["shape"][0], str)


def test_one_artefact_serves_any_batch(classifier, path, tmp_path):
    artefact = tmp_path / "model.so"
    tenon("compile", path, "-o", artefact)
    path.unlink()
    (images,), (scores,) = classifier.inputs, classifier.expected()
    for count in (1, 3):
        assert_outputs(artefact, [images[:count]], [scores[:count]], tmp_path)


def test_verify(path):
    assert tenon_json("verify", path)["passed"]


def test_the_profile_names_layers(path):
    kernels = json.dumps(tenon_json("bench", path, "--profile", "--seconds", 0.02, "--threads", 1)["profile"])
    for name in ("stem", "shrink", "scores"):
        assert name in kernels


def test_an_input_in_the_other_channel_order(classifier, path, tmp_path):
    planes = classifier.inputs[0].transpose(0, 3, 1, 2).copy()
    message = refusal("run", path, *input_options([planes], tmp_path))
    assert "picture" in message
    assert "8x8x3" in message


def test_int8(classifier, path, tmp_path):
    table, images = tmp_path / "table.json", saved(tmp_path / "images.npy", classifier.inputs[0])
    tenon("calibrate", path, "--data", images, "-o", table)
    assert "stem" in table.read_text() or "clip" in table.read_text()
    tenon(
        "run",
        path,
        "--precision",
        "int8",
        "--calibration",
        table,
        "--input",
        images,
        "--output-dir",
        tmp_path,
    )
    (exact,) = classifier.expected()
    assert 1e-4 < np.linalg.norm(np.load(tmp_path / "output_0.npy") - exact) / np.linalg.norm(exact) < 0.05


def test_as_onnx(classifier, path, tmp_path):
    tenon("compile", path, "--shape", "picture=3x8x8x3", "--emit", "onnx", "-o", tmp_path / "model.onnx")
    assert_agree(peer.run(tmp_path / "model.onnx", classifier.inputs[0]), classifier.expected()[0])


def test_a_model_saved_as_a_folder(classifier, tmp_path):
    classifier.model.save(tmp_path / "unzipped", zipped=False)
    assert_outputs(tmp_path / "unzipped", classifier.inputs, classifier.expected(), tmp_path)

    # The weights may leave the folder only together with the rest, as in Hugging Face's cache.
    (tmp_path / "blobs").mkdir()
    for name in "model.weights.h5", "metadata.json", "config.json":
        member = tmp_path / "unzipped" / name
        member.symlink_to(member.rename(tmp_path / "blobs" / name))
        if name != "config.json":
            assert "outside the model's folder" in refusal("inspect", tmp_path / "unzipped")
    tenon("inspect", tmp_path / "unzipped")
