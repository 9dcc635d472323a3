"""`compile --emit hpvm-c`: the folder that it writes, and the program's own options."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from emitted import assert_close, build, emit, outputs_of, start
from exportable import Net
from harness import refusal, saved, tenon, tenon_output

AWKWARD = 'a "b" */ ??/ \\\n#error é\\'


def classifier(path, convolutions=1):
    net = Net()
    x = net.channels_first(net.input(5, 6, 3, name=AWKWARD))
    for number in range(convolutions):
        x = net.add("Relu", net.conv(x, 4, name=f"../{number}{AWKWARD}"))
    return net.save(path, net.dense(x, 5))


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Seven samples in batches of four. Two test labels are wrong, and no tuning label is."""
    folder = tmp_path_factory.mktemp("export")
    model = classifier(folder / "model.onnx")
    pixels = np.random.default_rng(0).integers(0, 256, (7, 5, 6, 3), np.uint8)
    scores = tenon_output(model, pixels.astype(np.float32) / 64 - 2, folder, "--target", "reference")
    best, data = scores.argmax(1), saved(folder / "pixels.npy", pixels)
    labels = saved(folder / "labels.npy", (best + np.array([1, 0, 0, 0, 0, 0, 1])) % 5)
    sets = (
        "--data",
        data,
        "--labels",
        labels,
        "--tune-data",
        data,
        "--tune-labels",
        saved(folder / "best.npy", best),
    )
    report = emit(model, folder / 'a "b" é??', *sets, "--scale", "1/64", "--mean", 2, "--batch", 4)
    return SimpleNamespace(report=report, program=build(report["source"]), scores=scores, pixels=pixels)


def test_the_data_is_preprocessed_and_has_its_channels_first(made):
    written = np.fromfile(f"{made.report['weights']}/test_input.bin", np.float32)
    np.testing.assert_array_equal(written, (made.pixels / 64 - 2).transpose(0, 3, 1, 2).ravel())


def test_a_short_last_batch_counts_by_its_samples(made):
    assert "Accuracy: 71.4286% (5 of 7)" in start(made.program)
    assert float(made.program.with_name("final_accuracy").read_text()) == pytest.approx(500 / 7)
    assert "(7 of 7)" in start(made.program, "-d", "tune")
    assert_close(outputs_of(made.program, made.report)[0], made.scores)


def test_other_samples_need_no_labels(made, tmp_path):
    np.fromfile(f"{made.report['weights']}/test_input.bin", np.float32)[90:360].tofile(tmp_path / "x.bin")
    assert_close(outputs_of(made.program, made.report, "-i", tmp_path / "x.bin")[0], made.scores[1:4])
    assert "Accuracy" not in start(made.program, "-i", tmp_path / "x.bin")


def test_a_configuration_applies(made, tmp_path):
    nodes = "1 cpu conv perf 121 add fp32 1 relu fp32 1\n2 cpu mul fp32 1 add fp32 1\n"
    (tmp_path / "confs.txt").write_text(f"1\n+++++\nconf1 1 1 0 0\n{nodes}-----\n")
    (perforated,) = outputs_of(made.program, made.report, "-c", tmp_path / "confs.txt")
    assert np.abs(perforated - made.scores).max() > 0.01


def test_the_program_refuses_bad_files_and_options(made, tmp_path):
    (tmp_path / "odd.bin").write_bytes(bytes(364))
    np.full(7, 5, np.int32).tofile(tmp_path / "high.bin")
    for words, message in (
        (["-i", tmp_path / "absent.bin"], "there is no file"),
        (["-i", tmp_path / "odd.bin"], "has 364 bytes, but must hold whole samples of 360"),
        (["-l", tmp_path / "odd.bin"], "has 91 samples, but the input has 7"),
        (["-l", tmp_path / "high.bin"], "has the label 5, but there are 5 classes"),
        (["-d", "train"], "-d takes test or tune"),
        (["-o", "a", "-o", "b"], "has 1 output(s)"),
        (["-o", tmp_path], "cannot write"),
    ):
        assert message in start(made.program, *words, status=2)


def test_model_params_dir_names_another_folder(made, tmp_path):
    shutil.copytree(made.report["weights"], tmp_path / "moved")
    shutil.copy(tmp_path / "moved/tune_labels.bin", tmp_path / "moved/test_labels.bin")
    source = shutil.copy(made.report["source"], tmp_path)
    assert "(7 of 7)" in start(build(source, "-DMODEL_PARAMS_DIR=moved"))


def test_the_layout(tmp_path):
    model = classifier(tmp_path / "model.onnx")
    text = tenon("compile", model, "--emit", "hpvm-c", "-o", f"{tmp_path}/net/").stdout
    assert "Nx3x5x6 (NCHW); the model has Nx5x6x3, with the channels last" in text
    emit(model, tmp_path / "net/other.cpp")
    files = "conv2d_1_w.bin", "conv2d_1_b.bin", "dense_1_w.bin", "dense_1_b.bin", "manifest.json"
    folders = "weights", "other_weights"
    expected = {
        "hpvm_c.cpp",
        "other.cpp",
        *folders,
        *(f"{folder}/{file}" for folder in folders for file in files),
    }
    assert contents(tmp_path / "net").keys() == expected


def test_a_second_run_replaces_only_its_own_files(tmp_path):
    small, net = classifier(tmp_path / "small.onnx"), tmp_path / "net"
    emit(small, net)
    first = contents(net)
    emit(classifier(tmp_path / "large.onnx", convolutions=2), net)
    own = {"notes.txt": b"mine", "weights/test_input.bin": b"mine", "weights/conv2d_2_b.bin": b"edited"}
    for name, text in own.items():
        (net / name).write_bytes(text)
    emit(small, net)
    assert contents(net) == first | own


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hpvm_c.cpp", "has changed since Tenon wrote it"),
        ("weights/dense_1_b.bin", "has changed since Tenon wrote it"),
        ("weights/conv2d_2_w.bin", "was not written by Tenon"),
        ("weights/manifest.json", "is not a list of files that Tenon wrote"),
    ],
)
def test_a_users_file_stops_it_and_nothing_changes(tmp_path, name, message):
    large = classifier(tmp_path / "large.onnx", convolutions=2)
    emit(classifier(tmp_path / "small.onnx"), tmp_path / "net")
    (tmp_path / "net" / name).write_text("mine")
    before = contents(tmp_path)
    assert f"{name}' {message}" in refusal("compile", large, "--emit", "hpvm-c", "-o", tmp_path / "net")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("output", "message"),
    [("model.onnx", "is not a folder"), ("absent/net", "No such file"), ("net.c", "a folder or a .cpp file")],
)
def test_places_that_cannot_be_written(tmp_path, output, message):
    model = classifier(tmp_path / "model.onnx")
    assert message in refusal("compile", model, "--emit", "hpvm-c", "-o", tmp_path / output)
    assert list(tmp_path.iterdir()) == [model]


def test_bad_labels_leave_no_folder(tmp_path):
    model = classifier(tmp_path / "model.onnx")
    data, labels = (
        saved(tmp_path / "x.npy", np.zeros((2, 5, 6, 3), np.float32)),
        saved(tmp_path / "y.npy", [0, 5]),
    )
    words = "compile", model, "--emit", "hpvm-c", "-o", tmp_path / "net", "--data", data, "--labels", labels
    assert "the label 5 is out of range" in refusal(*words)
    assert set(tmp_path.iterdir()) == {model, data, labels}
