"""Each command on `--target nvdla` and on loadables, and the suites' samples."""

import json
import re

import numpy as np
import pytest
from harness import FULL, data_file, refusal, saved, tenon, tenon_json
from offloaded import FP16, INT8, SHAPE, assert_near, chain, node, noise, peer_outputs, write_model
from planted import run_planted

CONFIGURATIONS = ["nv_full", "nv_large", "nv_small"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return chain(tmp_path_factory.mktemp("chain"))


@pytest.fixture(scope="module")
def table(source):
    path = source.with_name("table.json")
    tenon("calibrate", source, "--data", source.with_name("x.npy"), "--method", "minmax", "-o", path)
    return path


@pytest.fixture(scope="module")
def loadable(source, table):
    path = source.with_suffix(".nvdla")
    tenon("compile", source, *FP16, "--calibration", table, "-o", path)
    return path


def test_the_precision_and_the_configuration_follow_each_other(source, table, tmp_path):
    def chosen(*options):
        tenon("compile", source, "--target", "nvdla", *options, "-o", tmp_path / "x.nvdla")
        report = tenon_json("inspect", tmp_path / "x.nvdla")
        return report["config"], report["compilation"]["precision"]

    assert chosen() == ("nv_full", "fp16")
    assert chosen("--calibration", table) == ("nv_small", "int8")
    assert chosen("--calibration", table, "--config", "nv_full") == ("nv_full", "int8")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ((), "needs --target nvdla"),
        (("--config", "nv_full"), "--config needs --target nvdla"),
        ((*FP16, "--precision", "fp32"), "fp32"),
        ((*FP16, "--precision", "fp16", "--config", "nv_small"), "nv_small"),
        ((*FP16, "--config", "nv_large"), "calibration"),
        ((*FP16, "--config", "nv_tiny"), "nv_tiny"),
        ((*FP16, "--weight-scales", "row"), "row"),
        ((*FP16, "--emit", "asm"), "--emit ir"),
    ],
)
def test_options_that_do_not_fit_are_refused(source, tmp_path, options, said):
    assert said in refusal("compile", source, *options, "-o", tmp_path / "x.nvdla")


def test_a_loadable_takes_and_gives_floats(source, loadable, tmp_path):
    run = ("run", loadable, "--input", source.with_name("x.npy"), "--output-dir", tmp_path)
    tenon(*run)
    output = np.load(tmp_path / "output_0.npy")
    assert_near(output, peer_outputs(source, noise(SHAPE))[0], 0.04)
    tenon(*run, "--output-format", "dimg", "--config", "nv_small")
    stored = np.fromfile(tmp_path / "output_0.dimg", np.int8, offset=36)
    assert_near(stored * (output.max() / stored.max()), output.ravel(), 1e-6)
    assert "1x8x6x6" in refusal("run", loadable, "--input", saved(tmp_path / "bad.npy", noise((1, 6, 8, 6))))
    assert ".nvdla" in refusal("run", source, *run[2:], "--output-format", "dimg")


@pytest.mark.parametrize("command", ["run", "verify", "bench", "inspect", "eval"])
def test_a_damaged_or_misplaced_loadable_is_bad_input(source, loadable, tmp_path, command):
    x = source.with_name("x.npy")
    rest = {"run": ("--input", x), "verify": ("--model", source), "eval": ("--data", x)}.get(command, ())
    assert "nv_small" in refusal(command, loadable, "--config", "nv_large", *rest)
    (tmp_path / "cut.nvdla").write_bytes(loadable.read_bytes()[:-900])
    assert "cut.nvdla" in refusal(command, tmp_path / "cut.nvdla", *rest)


def test_bench_labels_its_estimates(loadable, tmp_path):
    estimate = tenon_json("bench", loadable, "--seconds", "0", "--profile")["estimate"]
    assert estimate["cycles"] == sum(layer["cycles"] for layer in estimate["layers"]) > 0
    assert [layer["engines"] for layer in estimate["layers"]] == ["CONV+SDP", "CONV+SDP", "PDP"]
    text = tenon("bench", loadable, "--seconds", "0", "--report", tmp_path / "page.html").stdout
    assert "simulator's; the estimate for nv_small" in text
    assert "not the hardware" in (tmp_path / "page.html").read_text()


def test_eval_runs_a_loadable(tmp_path):
    model = write_model(tmp_path, [node("GlobalMaxPool", "x", "pool"), node("Flatten", "pool", "scores")])
    samples = noise((8, *SHAPE[1:])) + np.eye(8, dtype=np.float32)[:, :, None, None]
    data = ("--data", saved(tmp_path / "data.npy", samples))
    labels = ("--labels", saved(tmp_path / "labels.npy", np.array([0, 1, 2, 3, 4, 5, 0, 0])))
    tenon("compile", model, *FP16, "-o", tmp_path / "x.nvdla")
    assert tenon_json("eval", tmp_path / "x.nvdla", *data, *labels)["top1"] == 0.75
    for threads in (1, 2):
        against = ("--against", "reference", "--threads", threads)
        assert tenon_json("eval", model, *FP16, *data, *labels, *against)["top1"] == 0.75


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_verify_names_the_layer_whose_weights_are_a_little_wrong(tmp_path, precision):
    model, path, x = (
        chain(tmp_path, v=np.float32([[0.25] * 7 + [0.01234]] * 8).reshape(8, 8, 1, 1)),
        tmp_path / "x.nvdla",
        tmp_path / "x.npy",
    )
    options, element, factor = FP16, np.float16, 0.99
    if precision == "int8":
        tenon("calibrate", model, "--data", x, "-o", tmp_path / "table.json")
        options, element, factor = (*FP16, "--calibration", tmp_path / "table.json"), np.int8, 0.94
    tenon("compile", model, *options, "-o", path)
    tenon("verify", path, "--model", model, "--input", x)
    right = re.search(rb"(\0\x34){7}|([\x70-\x7f])\2{6}", path.read_bytes())[0]
    wrong = (np.frombuffer(right, element) * factor).astype(element).tobytes()
    path.write_bytes(path.read_bytes().replace(right, wrong))
    report = tenon_json("verify", path, "--model", model, "--input", x, status=1)
    assert [report["cause"][key] for key in ("kind", "name", "nodes")] == ["fault", "CONV+SDP", ["second"]]
    assert [step["nodes"] for step in report["steps"] if not step["passed"]] == [["second"]]


def test_verify_tells_a_poor_table_from_a_fault(source, loadable, tmp_path):
    report = tenon_json(
        "verify", loadable, "--model", source, "--input", saved(tmp_path / "x.npy", 3 * noise(SHAPE))
    )
    assert "of 'x' lies outside its calibrated range" in report["notes"][0]
    assert report["outputs"][0]["from_exact"]["rms_relative_error"] > 0.3
    faint = saved(tmp_path / "x.npy", noise(SHAPE) / 100)
    assert "'x' spans only 1.3 of" in tenon("verify", loadable, "--model", source, "--input", faint).stdout


def test_verify_fails_a_loadable_of_another_model(loadable, tmp_path):
    other = chain(tmp_path, v=noise((8, 8, 1, 1), 3))
    assert "another model" in tenon("verify", loadable, "--model", other, status=1).stdout


@pytest.mark.parametrize("layout", ["feature", "image"])
def test_verify_follows_preprocessing_that_is_folded_in(tmp_path, layout):
    model = write_model(tmp_path, [node("Conv", "x w", "y")], shape=(1, 3, 6, 6), w=noise((8, 3, 3, 3)))
    folded = ("--fold-mean", "0.1,0.2,0.3", "--fold-std", "0.5", "--input-layout", layout)
    assert all(step["passed"] for step in tenon_json("verify", model, *FP16, *folded)["steps"])


@pytest.mark.parametrize(("fault", "blamed"), [("layer-falls-back", "partition"), ("unit-scales", "scales")])
def test_a_case_fails_although_each_layer_is_right(source, fault, blamed):
    command = ("verify", source, *INT8, "--expect-offload", "--json")
    run_planted(*command, status=0)
    assert json.loads(run_planted(*command, fault=fault, status=1).stdout)["cause"]["name"] == blamed


def test_another_compilers_loadable_has_the_devices_types(tmp_path):
    case = data_file("nvdla/generated/image_in/nv_small_int8")
    given = (case / "model.nvdla", "--input", case / "input.npy")
    assert "--config" in refusal("run", *given)
    tenon("verify", *given, "--config", "nv_small", "--expected", case / "output.npy")
    wrong = saved(tmp_path / "wrong.npy", np.load(case / "output.npy") ^ 1)
    tenon("verify", *given, "--config", "nv_small", "--expected", wrong, status=1)
    assert "CONV" in tenon("inspect", case / "model.nvdla", "--config", "nv_small").stdout


def test_a_digit_goes_from_pgm_to_dimg(tmp_path):
    regression = data_file("nvdla/nvidia_regression")
    files = ("--input", regression / "digits/seven.pgm", "--output-dir", tmp_path, "--output-format", "dimg")
    tenon("run", regression / "NN_L0_0/NN_L0_0_fbuf", "--config", "nv_full", *files)
    golden = data_file("nvdla/generated/nn_l0_0_digits/seven.dimg")
    assert (tmp_path / "output_0.dimg").read_bytes()[:36] == golden.read_bytes()[:36]
    assert_near(
        *(np.fromfile(path, np.float16, offset=36) for path in (tmp_path / "output_0.dimg", golden)), 2**-9
    )


def test_pgm_and_ppm_files_are_images(tmp_path):
    model = write_model(tmp_path, [node("Identity", "x", "y")], shape=(1, 3, 1, 2))
    for name, contents, pixels in [
        ("a.pgm", b"P5\n# 7 7\n2 1\n255\n\n ", [10, 32] * 3),
        ("b.pgm", b"P2 2 1 15\r\n0 # a comment\r\n15\r\n", [0, 255] * 3),
        ("c.ppm", b"P6 2 1 255\n\1\2\3\4\5\6", [1, 4, 2, 5, 3, 6]),
    ]:
        (tmp_path / name).write_bytes(contents)
        tenon("run", model, "--input", tmp_path / name, "--scale", "1", "--output-dir", tmp_path)
        assert np.load(tmp_path / "output_0.npy").ravel().tolist() == pixels
    for contents in [
        b"P5 2 1 255\n\0",
        b"P5 2 1 65535\n\0\0\0\0",
        b"P2 2 1 15 3 16",
        b"P5 99999999999 1 255\n",
    ]:
        (tmp_path / "bad.pgm").write_bytes(contents)
        assert "cannot read the image" in refusal("run", model, "--input", tmp_path / "bad.pgm")


@pytest.mark.parametrize("config", CONFIGURATIONS)
def test_the_numerical_suite_passes(config):
    sample = () if FULL else ("--filter", "^(conv-chain|pool|gemm)/static/constant")
    report = tenon_json("test", "--suite", "numerical", "--target", "nvdla", "--config", config, *sample)
    assert report["placement"]["models_wholly_on_target"] >= 3


@pytest.mark.parametrize("config", CONFIGURATIONS)
def test_fuzzed_graphs_pass(config, tmp_path):
    sample = ("--count", 2000) if FULL else ("--count", 12, "--focus", "Conv,MaxPool,Add,Concat,Tanh")
    report = tenon_json("fuzz", "--target", "nvdla", "--config", config, "-o", tmp_path, *sample)
    assert report["placement"]["models_using_target"] >= 3
