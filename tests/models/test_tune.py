"""`tenon tune`, and the ranking of layers. Speeds are modelled wherever a result depends on them."""

import json
import signal
import subprocess
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import FULL, HANG_SECONDS, TENON, data_file, refusal, tenon, tenon_json, tenon_output
from knobs import Classifier, write_tuning

from benchmarks.tuning import PREPROCESSING, add_outliers

MODELLED = "--speed", "modelled", "--threads", 1
BUDGET = 2


class Case:
    def __init__(self, folder, samples=800, **options):
        self.folder, self.classifier = folder, Classifier(**options)
        self.model = self.classifier.save(folder / "model.onnx")
        self.data = self.classifier.save_data(folder, samples)
        self.output = folder / "tuning.json"

    def command(self, *options, budget=BUDGET):
        return "tune", self.model, *self.data, "--max-loss", budget, "-o", self.output, *options

    def top1(self, data, *options):
        return tenon_json("eval", self.model, *data, "--threads", 1, *options)["top1"]


@pytest.fixture(scope="module")
def outlier(tmp_path_factory):
    case = Case(tmp_path_factory.mktemp("outlier"), outlier=2, softmax=True)
    case.page = case.folder / "tune.html"
    case.result = tenon_json(*case.command(*MODELLED, "--knobs", "int8", "--report", case.page))
    return case


def embedded_data(page):
    return json.loads(page.read_text().split('type="application/json">')[1].split("</script>")[0])


def test_a_mix_keeps_the_budget_that_all_int8_breaks(outlier):
    result = outlier.result
    assert next(trial["loss"] for trial in result["trials"] if trial["summary"] == "int8") > 5 * BUDGET
    knobs = result["points"][result["chosen"] - 1]["knobs"]
    assert (knobs["conv2"], knobs["conv3"]) == ("fp32", "int8")
    assert result["speedup"] > 1.3
    assert result["held_out_loss"] <= BUDGET
    assert (result["search_samples"], result["held_out_samples"]) == (400, 400)


def test_the_file_alone_reproduces_the_losses(outlier):
    result, exact = outlier.result, outlier.top1(outlier.data)
    assert exact > 0.8
    tuned = outlier.top1(outlier.data, "--tuning", outlier.output)
    assert 100 * (exact - tuned) == pytest.approx((result["loss"] + result["held_out_loss"]) / 2)
    last = result["points"][-1]
    boldest = outlier.top1(outlier.data, "--tuning", f"{outlier.output}:{len(result['points'])}")
    assert 100 * (exact - boldest) == pytest.approx((last["loss"] + last["held_out_loss"]) / 2)
    assert not outlier.output.with_suffix(".json.progress").exists()


def test_the_points_are_a_pareto_set(outlier):
    points = outlier.result["points"]
    assert points[0]["summary"] == "fp32"
    assert [point["speedup"] for point in points] == sorted(point["speedup"] for point in points)
    for number, point in enumerate(points[1:], start=2):
        beaten = any(
            t["speedup"] > point["speedup"] and t["loss"] <= point["loss"] for t in outlier.result["trials"]
        )
        assert not beaten or number == outlier.result["chosen"]


def test_the_plot_and_the_page_show_the_trials(outlier):
    circles = ElementTree.parse(outlier.result["plot"]).findall("{*}circle/{*}title")
    assert {trial["summary"] for trial in outlier.result["trials"]} <= {title.text for title in circles}
    page = embedded_data(outlier.page)
    assert [point["chosen"] for point in page["points"]].index(True) + 1 == outlier.result["chosen"]
    assert page["ranking"][0]["layer"] == outlier.result["ranking"][0]["layer"] == "conv2"


def test_a_retrained_model_is_noticed(outlier, tmp_path):
    other = Classifier(softmax=True).save(tmp_path / "other.onnx")
    assert "other weights" in refusal(
        "compile", other, "--tuning", outlier.output, "-o", tmp_path / "other.so"
    )


def test_calibrate_ranks_the_layers_without_labels(outlier, tmp_path):
    command = "calibrate", outlier.model, *outlier.data[:2], "--limit", 100, "-o", tmp_path / "table.json"
    ranking = tenon_json(*command, "--report", tmp_path / "page.html")["ranking"]
    assert sorted(layer["layer"] for layer in ranking) == ["conv1", "conv2", "conv3", "gemm1"]
    assert (ranking[0]["layer"], ranking[0]["node"]) == ("conv2", "features.2")
    assert ranking[0]["share"] > 0.95
    assert ranking[0]["answers_lost"] > 10 > 2 >= ranking[1]["answers_lost"]
    assert ranking[0]["points_at_risk"] > 10 * ranking[1]["points_at_risk"]
    assert embedded_data(tmp_path / "page.html")["ranking"][0]["layer"] == "conv2"
    lines = tenon(*command, "--rank").stdout.splitlines()
    assert (
        lines[next(n for n, line in enumerate(lines) if "points at risk" in line) + 1].split()[0] == "conv2"
    )


def test_a_choice_that_fails_on_held_out_samples_is_dropped(tmp_path):
    """All-int8 gets one sample of 100 wrong. A search that does not see that one finds nothing amiss."""
    case = Case(tmp_path, depth=2, outlier=2)
    table = tmp_path / "table.json"
    tenon("calibrate", case.model, *case.data, "--limit", 50, "-o", table)
    x = np.load(case.data[1])
    scores = tenon_output(case.model, x, tmp_path)
    exact, surest = scores.argmax(axis=1), np.argsort(-scores.max(axis=1))
    int8 = tenon_output(case.model, x, tmp_path, "--precision", "int8", "--calibration", table)
    same = (exact == int8.argmax(axis=1))[surest]
    kept = [*surest[same][:99], surest[~same][0]]
    np.save(case.data[1], x[kept])
    np.save(case.data[3], exact[kept])
    command = case.command(*MODELLED, "--knobs", "int8", "--calibration", table, "--held-out", 0.4)
    results = (tenon_json(*command, "--seed", seed) for seed in range(20))
    result = next(result for result in results if result["trials"][1]["loss"] == 0)
    assert {trial["held_out_loss"] for trial in result["trials"] if trial["rejected"]} == {2.5}
    assert not any(point["rejected"] for point in result["points"])
    assert result["points"][result["chosen"] - 1]["knobs"]["conv2"] == "fp32"
    assert result["held_out_loss"] <= BUDGET
    assert result["speedup"] > 1


def test_hpvm_files_are_written_and_read_back(tmp_path):
    case = Case(tmp_path, depth=2, softmax=True)
    options = "--format", "hpvm", "--knobs", "fp16,perf", "--probe-samples", 32, "-O1"
    result = tenon_json(*case.command(*MODELLED, *options, budget=10))
    knobs = result["points"][result["chosen"] - 1]["knobs"]
    assert any("perf" in name for name in knobs.values())
    lines = case.output.read_text().splitlines()
    assert float(lines[0]) > 0
    assert lines.count("+++++") == lines.count("-----") == len(result["points"])
    assert float(lines[2].split()[1]) == pytest.approx(result["speedup"], rel=1e-4)
    nodes = [["conv", "add", "relu"], ["conv", "add", "relu", "pool_mean"], ["mul"], ["softmax"]]
    assert [line.split()[2::3] for line in lines[3:7]] == nodes
    own = write_tuning(tmp_path / "own.json", knobs)
    for name, tuning in (("hpvm", case.output), ("own", own)):
        tenon("compile", case.model, "--tuning", tuning, "--emit", "ir", "-o", tmp_path / f"{name}.mlir")
    assert (tmp_path / "hpvm.mlir").read_text() == (tmp_path / "own.mlir").read_text()


def test_measured_speeds_and_given_points(tmp_path):
    case = Case(tmp_path, samples=200, depth=1)
    given = write_tuning(tmp_path / "given.json", {"conv1": "samp231"})
    result = tenon_json(*case.command("--knobs", "fp16", "--tuning", given, "--threads", 1))
    assert [trial["summary"] for trial in result["trials"][:3]] == ["fp32", "1 samp231, 1 fp32", "fp16"]
    assert all(trial["speedup"] > 0 for trial in result["trials"][1:])
    assert result["held_out_loss"] <= BUDGET


def interrupt(command, progress, how):
    """Stops the run once it has measured the first layer alone."""
    words = [str(word) for word in (TENON, *command)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + HANG_SECONDS
        while not (progress.exists() and "alone" in progress.read_text()):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.002)
        process.send_signal(how)
        assert process.wait() == -how


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(outlier, tmp_path, how):
    output, progress = tmp_path / "again.json", tmp_path / "again.json.progress"
    command = (
        "tune",
        outlier.model,
        *outlier.data,
        "--max-loss",
        BUDGET,
        "-o",
        output,
        "--knobs",
        "int8",
        *MODELLED,
    )
    interrupt(command, progress, how)
    assert not output.exists()
    if how == signal.SIGINT:
        result = tenon_json(*command)
        assert result["resumed_measurements"] >= 4
        assert (result["trials"], result["ranking"]) == (outlier.result["trials"], outlier.result["ranking"])
        return
    kept = progress.read_text()
    other = Classifier().save(tmp_path / "other.onnx")
    quick = "tune", "-o", output, *MODELLED, "--knobs", "fp32"
    for part, changed in {
        "model": (other, *outlier.data),
        "data": (outlier.model, *outlier.data, "--scale", 2),
        "options": (outlier.model, *outlier.data, "--seed", 1),
    }.items():
        progress.write_text(kept)
        finished = tenon(*quick, "--json", *changed)
        assert f"the {part} changed" in finished.stderr
        assert json.loads(finished.stdout)["resumed_measurements"] == 0


def test_too_few_samples_leave_fp32(tmp_path):
    case = Case(tmp_path, samples=20, depth=1)
    finished = tenon(*case.command(*MODELLED, "--knobs", "fp16"))
    assert "cannot show a loss below 10 points" in finished.stderr
    assert "Nothing that was tried" in finished.stdout
    assert json.loads(case.output.read_text())["chosen"] == 1


def test_bad_usage_is_refused_before_any_work(outlier, tmp_path):
    command = "tune", outlier.model, *outlier.data, "-o", tmp_path / "out.json"
    assert "--knobs" in refusal(*command, "--precision", "int8")
    assert "cpu target" in refusal(*command, "--target", "reference")
    assert "no knob for int8" in refusal(*command, "--format", "hpvm", "--knobs", "int8")
    assert "--max-loss" in refusal(*command, "--max-loss", "nan")
    assert "--held-out" in refusal(*command, "--held-out", 1)
    assert "both name" in refusal(*command, "--plot", tmp_path / "out.json")
    assert "would replace" in refusal(*command, "--plot", outlier.model)
    assert "at least 2 samples" in refusal(*command, "--limit", 1)
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    assert "not the progress" in refusal(*command, "--progress", notes)
    assert notes.read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt"]


@pytest.mark.skipif(not FULL, reason="takes half a minute")
def test_resnet20_with_outliers(tmp_path):
    model = add_outliers(data_file("onnx_derived/cifar10_resnet20.onnx"), tmp_path / "outliers.onnx")
    data = "--data", data_file("cifar10/test_a.bin"), *PREPROCESSING
    result = tenon_json("tune", model, *data, *MODELLED, "--knobs", "int8", "-o", tmp_path / "tuning.json")
    assert result["trials"][1]["loss"] > 50
    assert {layer["layer"] for layer in result["ranking"][:3]} == {"conv5", "conv9", "conv15"}
    assert result["speedup"] > 1.3
    unseen = "eval", model, "--data", data_file("cifar10/test_b.bin"), *PREPROCESSING, "--threads", 1
    assert (
        tenon_json(*unseen, "--tuning", tmp_path / "tuning.json")["top1"]
        >= tenon_json(*unseen)["top1"] - 0.01
    )
