"""tenon.ray on a cluster that listens on loopback alone."""

import contextlib
import os
import platform
import re
import signal
import subprocess
import sys
from pathlib import Path

import local_ray
import numpy as np
import onnx.parser
import pytest
from harness import FULL, data_file

import tenon

ROWS = 600
# Rounding gives ties.
CLASSIFIER = """
<ir_version: 8, opset_import: ["": 17]>
classifier (float[N, 8] x) => (float[N, 8] scores) {
  rounded = Round(x)
  scores = Abs(rounded)
}
"""
WHOLE = pytest.mark.skipif(not FULL, reason="starts more workers; FULL=1 runs it")


@pytest.fixture(scope="module")
def ray():
    with local_ray.cluster(cpus=4) as module:
        module.data.DataContext.get_current().wait_for_min_actors_s = 300
        yield module


@pytest.fixture(scope="module")
def classifier():
    return tenon.compile(onnx.parser.parse_model(CLASSIFIER))


@pytest.fixture(scope="module")
def samples():
    random = np.random.default_rng(0)
    values = random.normal(0, 3, (ROWS, 8)).astype(np.float32)
    values[17, 2] = np.nan
    return values, np.where(random.random(ROWS) < 0.6, abs(values).argmax(1), random.integers(0, 8, ROWS))


def dataset_of(ray, blocks, **columns):
    columns = {"row": np.arange(len(next(iter(columns.values())))), **columns}
    tables = [
        ray.data.block.BlockAccessor.batch_to_block({name: column[rows] for name, column in columns.items()})
        for rows in np.array_split(columns["row"], blocks)
    ]
    return ray.data.from_arrow(tables)


def watched(worker, folder, stop_at):
    class Watched(worker):
        def __call__(self, batch):
            result = super().__call__(batch)
            words = [os.getpid(), id(self.model._run), self.model.threads, *batch["row"]]
            with (folder / "log").open("a") as log:
                log.write(" ".join(map(str, words)) + "\n")
            if stop_at in batch["row"] and not (folder / "killed").exists():
                (folder / "killed").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return result

    return Watched


def watch(monkeypatch, folder, stop_at=-1):
    """Has the workers record each batch that they finish. One dies before it hands in the row `stop_at`."""
    map_batches = tenon.ray.Dataset.map_batches

    def map_watched(dataset, worker, **options):
        return map_batches(dataset, watched(worker, folder, stop_at), **options)

    monkeypatch.setattr(tenon.ray.Dataset, "map_batches", map_watched)


def logged(folder):
    """For each batch: the process, its loaded model, its threads, and then the rows."""
    return [list(map(int, line.split())) for line in (folder / "log").read_text().splitlines()]


def assert_one_was_killed_half_way(folder, count):
    batches, killed = logged(folder), int((folder / "killed").read_text())
    last = max(number for number, batch in enumerate(batches) if batch[0] == killed)
    assert 0 < last < len(batches) - 1
    assert len({batch[0] for batch in batches}) >= 2
    times = np.bincount([row for batch in batches for row in batch[3:]], minlength=count)
    assert times.min() == 1
    assert all(times[batches[last][3:]] == 2)


def test_two_workers_give_the_single_process_result(ray, classifier, samples, monkeypatch, tmp_path):
    watch(monkeypatch, tmp_path)
    dataset = dataset_of(ray, 12, x=samples[0], label=samples[1])
    result = tenon.ray.evaluate(classifier, dataset, workers=2, batch_size=23, expect=0.99)
    assert result == classifier.evaluate(*samples, expect=0.99)
    assert (result.samples, result.no_class, result.passed) == (ROWS, 1, False)
    assert 0 < result.correct < result.correct_top5 < ROWS
    assert len({batch[0] for batch in logged(tmp_path)}) == 2


def test_a_worker_that_is_killed_changes_nothing(ray, classifier, samples, monkeypatch, tmp_path):
    watch(monkeypatch, tmp_path, stop_at=ROWS // 2 + 30)
    dataset = dataset_of(ray, 12, x=samples[0], label=samples[1])
    result = tenon.ray.evaluate(classifier, dataset, workers=2, batch_size=25)
    assert_one_was_killed_half_way(tmp_path, ROWS)
    assert result == classifier.evaluate(*samples)


def test_each_row_is_predicted_once_by_a_model_loaded_once(ray, classifier, samples, monkeypatch, tmp_path):
    watch(monkeypatch, tmp_path)
    dataset = dataset_of(ray, 4, pixels=samples[0])
    predicted = tenon.ray.predict(classifier, dataset, columns="pixels", workers=1, cpus_per_worker=2)
    rows = sorted(predicted.take_all(), key=lambda row: row["row"])
    np.testing.assert_array_equal([row["scores"] for row in rows], classifier(samples[0]))
    np.testing.assert_array_equal([row["pixels"] for row in rows], samples[0])
    [(_, _, threads)] = {tuple(batch[:3]) for batch in logged(tmp_path)}
    assert threads == 2


def test_a_worker_names_what_its_cpu_lacks(ray, samples):
    own = tenon.compile(onnx.parser.parse_model(CLASSIFIER), cpu="native")
    # No processor has both AMD's SSE4a and Intel's AVX-512 for 16-bit floats.
    candidates = ["znver3", "sapphirerapids"] if platform.machine() == "x86_64" else ["x86-64-v3"]
    foreign = [tenon.compile(onnx.parser.parse_model(CLASSIFIER), cpu=cpu) for cpu in candidates]
    lacking = [model for model in foreign if not loads(model, samples[0])]
    if not lacking:
        pytest.skip("needs a CPU that lacks some feature")
    assert loads(own, samples[0])
    dataset = dataset_of(ray, 1, x=samples[0], label=samples[1])
    message = r"the Ray worker on \S+ cannot load the model: .*(lacks: \w+|is for x86_64).*oldest CPU"
    with pytest.raises(tenon.ArtefactError, match=message):
        tenon.ray.evaluate(lacking[0], dataset, workers=1)
    if FULL:
        with pytest.raises(Exception, match=message):
            tenon.ray.predict(lacking[0], dataset, workers=1).take_all()


def loads(model, values):
    try:
        model(values)
    except tenon.ArtefactError:
        return False
    return True


def test_the_cluster_listens_on_loopback_alone(ray):
    def is_ours(process):
        with contextlib.suppress(OSError):  # It may have ended since it was listed.
            while process > 1 and process != os.getpid():
                process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        return process == os.getpid()

    ray.get(ray.remote(lambda: 0).remote())
    lines = subprocess.run(["ss", "-Htuanp"], capture_output=True, text=True, check=True).stdout.splitlines()
    ours = [
        line for line in lines if any(is_ours(int(process)) for process in re.findall(r"pid=(\d+)", line))
    ]
    for program in ("gcs_server", "raylet"):
        assert any("LISTEN" in line and program in line for line in ours)
    loopback = r"(127\.0\.0\.1|\[::1\]|\[::ffff:127\.0\.0\.1\]):\d+"
    assert not [line for line in ours if not re.fullmatch(loopback, line.split()[4])]
    assert "dashboard" not in ray._private.worker._global_node.all_processes


@WHOLE
def test_predictions_survive_a_killed_worker(ray, classifier, samples, monkeypatch, tmp_path):
    watch(monkeypatch, tmp_path, stop_at=ROWS // 2 + 30)
    rows = tenon.ray.predict(
        classifier, dataset_of(ray, 12, x=samples[0]), workers=2, batch_size=25
    ).take_all()
    assert_one_was_killed_half_way(tmp_path, ROWS)
    rows.sort(key=lambda row: row["row"])
    np.testing.assert_array_equal([row["scores"] for row in rows], classifier(samples[0]))


@WHOLE
@pytest.mark.parametrize(("workers", "cpus"), [(2, 2), (1, 4)])
def test_workers_that_would_hold_every_cpu_still_get_their_data(ray, classifier, samples, workers, cpus):
    values, labels = samples
    dataset = ray.data.range(ROWS).map(lambda row: {"x": values[row["id"]], "label": labels[row["id"]]})
    result = tenon.ray.evaluate(classifier, dataset, workers=workers, cpus_per_worker=cpus)
    assert result == classifier.evaluate(values, labels)


@WHOLE
def test_named_labels_need_their_order(ray, classifier, samples, tmp_path):
    names = np.array(list("hgfedcba"))
    # As Windows PowerShell writes it.
    (tmp_path / "classes.txt").write_text("\r\n".join(names), encoding="utf-16")
    dataset = dataset_of(ray, 2, x=samples[0], kind=names[samples[1]])
    result = tenon.ray.evaluate(classifier, dataset, labels="kind", classes=tmp_path / "classes.txt")
    assert result == classifier.evaluate(*samples, classes=list(names))
    with pytest.raises(tenon.InputError, match="holds names, so give their order"):
        tenon.ray.evaluate(classifier, dataset, labels="kind")
    with pytest.raises(tenon.InputError, match="there is no column 'label'"):
        tenon.ray.evaluate(classifier, dataset)
    with pytest.raises(tenon.InputError, match="has no rows"):
        tenon.ray.evaluate(classifier, dataset.limit(0), labels="kind")


@WHOLE
def test_resnet20_on_cifar10_with_a_killed_worker(ray, monkeypatch, tmp_path):
    files = [data_file(f"cifar10/test_{half}.bin") for half in "ab"]
    records = np.concatenate([np.fromfile(file, np.uint8) for file in files]).reshape(-1, 3073)
    images, labels = records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0]
    model = tenon.compile(data_file("onnx_derived/cifar10_resnet20.onnx"))
    steps = {"scale": "1/255", "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
    watch(monkeypatch, tmp_path, stop_at=1100)
    dataset = dataset_of(ray, 10, image=images, label=labels)
    result = tenon.ray.evaluate(model, dataset, columns="image", workers=2, batch_size=100, **steps)
    assert_one_was_killed_half_way(tmp_path, 2000)
    assert result == model.evaluate(images, labels, **steps)
    assert result.correct == 1846


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"workers": 0}, tenon.InputError, "workers must be a whole number"),
        ({"cpus_per_worker": 0.5}, tenon.InputError, "cpus_per_worker must be a whole number"),
        ({"limit": 5}, TypeError, r"pass dataset\.limit"),
        ({"maen": 1}, TypeError, "did you mean 'mean'"),
        ({"ray_options": {"num_cpus": 2}}, TypeError, "use batch_size, workers and cpus_per_worker"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(ray, classifier, options, error, message):
    with pytest.raises(error, match=message):
        tenon.ray.evaluate(classifier, ray.data.from_items([{"x": 1}]), **options)


def test_without_ray_it_says_what_to_install():
    script = "import sys, tenon; sys.modules['ray'] = None; tenon.ray"
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "pip install 'ray[data]'" in finished.stderr
