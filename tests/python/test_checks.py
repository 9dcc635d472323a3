"""verify, evaluate, calibrate, tune and bench, and how their results show."""

import json
import pickle
from html.parser import HTMLParser

import harness
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_models import NEGATE, PAIR, classifier, noise, parsed, written

import tenon
from benchmarks import peer
from tenon._source import Judge, Source

IMAGES = noise(120, 3, 8, 8)
SCORES = peer.run(classifier().SerializeToString(), IMAGES)
# Right for three samples in four, and otherwise the least likely class.
LABELS = np.where(np.arange(120) % 4, SCORES.argmax(1), SCORES.argmin(1))
A, B = noise(2, 3, seed=1), noise(2, 3, seed=2)


@pytest.fixture(scope="module")
def model():
    return tenon.compile(classifier(), threads=1)


def test_verify_checks_the_kernels_of_the_compiled_model(model):
    for result in model.verify(), model.verify(IMAGES[:2], against="onnxruntime"), tenon.verify(classifier()):
        assert result.passed
        assert any("conv" in step["nodes"] for step in result.steps)
    assert model.verify(shape=(3, 3, 8, 8), seed=4).outputs[0]["compared"] == 30
    assert model.verify(check_passes=True).passes
    with pytest.raises(TypeError, match=r"against takes text .* not a Model"):
        model.verify(against=model)
    with pytest.raises(TypeError, match="not iterable"):
        list(result)


def test_verify_takes_values_in_every_way(tmp_path):
    pair = tenon.compile(parsed(PAIR))
    right = {"less": A - B, "sum": A + B}
    assert pair.verify(A, harness.saved(tmp_path / "b.npy", B), expected=[A + B, A - B])
    assert pair.verify({"b": B.tolist(), "a": A}, expected=right)
    assert tenon.verify(parsed(PAIR), input={"b": B, "a": A}, expected=right)
    assert pair.verify(inputs=[np.asfortranarray(A), B], expected=right)
    assert pair.verify(A, b=B, expected=right)
    assert pair.verify([A, B], expect=right)
    assert tenon.compile(parsed(PAIR), [A, B]).verify(expected=right)
    assert not pair.verify(B, A, expected=right)


def test_a_failed_check_is_a_result(model, tmp_path):
    result = model.verify(IMAGES[:1], expected=SCORES[:1] + 0.01, report=tmp_path / "page.html")
    assert (bool(result), result.outputs[0]["mismatches"]) == (False, 10)
    assert repr(result).startswith("FAILED against the expected outputs")
    assert (tmp_path / "page.html").exists()
    assert model.verify(IMAGES[:1], expected=SCORES[:1] + 0.01, atol=0.02)


def test_a_loaded_model_needs_its_source_or_outputs(model, tmp_path):
    model.save(tmp_path / "m.so")
    loaded = tenon.load(tmp_path / "m.so")
    with pytest.raises(tenon.InputError, match=r"(?s)m\.so is an artefact.*--model is model="):
        loaded.verify()
    assert loaded.verify(model=classifier()).steps
    assert tenon.verify(tmp_path / "m.so", source=classifier()).steps
    assert not loaded.verify(model=classifier("y = Neg(scores)"))
    for attempt in lambda: loaded.calibrate(IMAGES), lambda: loaded.bench(precision="bf16"):
        with pytest.raises(tenon.InputError, match=r"needs the model that .*m\.so was compiled from"):
            attempt()


def test_a_loaded_model_is_checked_against_a_torch_module(tmp_path):
    torch = pytest.importorskip("torch")
    tenon.compile(parsed(NEGATE), output=tmp_path / "m.so")
    loaded = tenon.load(tmp_path / "m.so")
    assert loaded.verify(A, model=torch.nn.Identity().eval()).against == "PyTorch"
    assert [bool(loaded.verify(A, model=lambda x, n=n: n * x)) for n in (-1, 1)] == [True, False]


class Judged(Source):
    def __init__(self, run, examples=None):
        self.judge, self.examples = Judge("NumPy", run), examples

    def write(self, folder):
        return written(parsed(NEGATE), folder / "m.onnx")


def test_a_sources_own_judge_is_the_default(tmp_path):
    seen = []

    def negate(inputs):
        seen.append(inputs[0].copy())
        return [np.negative(inputs[0], out=inputs[0])]

    model = tenon.compile(Judged(negate, [A]))
    assert repr(model.verify()).startswith("Passed against NumPy")
    assert model.verify(harness.saved(tmp_path / "b.npy", B), against="numpy")
    assert model.verify(against="reference").against == "reference"
    assert_array_equal(seen, [A, B])
    assert model.verify(shape=(5, 3))
    assert tenon.verify(Judged(negate), seed=3)
    assert [array.shape for array in seen[2:]] == [(5, 3), (1, 3)]
    assert not tenon.compile(Judged(lambda inputs: inputs)).verify()


class Endless:
    def __len__(self):
        return len(IMAGES)

    def __getitem__(self, index):
        return IMAGES[index % len(self)], LABELS[index % len(self)]


def test_evaluate_gives_the_command_lines_result(model, tmp_path):
    data, labels = harness.saved(tmp_path / "x.npy", IMAGES), harness.saved(tmp_path / "y.npy", LABELS)
    path = written(classifier(), tmp_path / "m.onnx")
    expected = harness.tenon_json("eval", path, "--data", data, "--labels", labels)
    assert (expected["correct"], expected["top1"]) == (90, 0.75)
    for result in (
        model.evaluate(IMAGES, LABELS),
        model.evaluate(data, labels=labels, batch=7),
        model.evaluate({"image": IMAGES}, LABELS.tolist()),
        model.evaluate(list(IMAGES), LABELS),
        model.evaluate(zip(IMAGES, LABELS, strict=True)),
        model.evaluate(zip(np.array_split(IMAGES, 7), np.array_split(LABELS, 7), strict=True)),
        model.evaluate(Endless()),
        model.evaluate(np.array_split(IMAGES, 7), LABELS),
        tenon.evaluate(path, zip(np.array_split(IMAGES, 7)), LABELS),
        tenon.evaluate(path, [data], [labels]),
    ):
        assert result.to_dict() == expected


def test_evaluate_takes_names_preprocessing_and_expectations(model):
    names = [f"class {letter}" for letter in "jihgfedcba"]
    raw = (IMAGES * 2 + np.float32([-1, 0, 1])[:, None, None]).transpose(0, 2, 3, 1)
    labels = [names[label] for label in LABELS]
    result = model.evaluate(raw, labels, classes=names, mean=np.array([-1, 0, 1]), std=2, expect=0.75)
    assert (result.correct, result.passed) == (90, True)
    assert all(one["name"] == names[one["label"]] for one in result.classes)
    assert not model.evaluate(IMAGES, LABELS, expect="90%", limit=40)


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        (IMAGES, LABELS[:5], "the labels"),
        (IMAGES, None, "labels"),
        (IMAGES[:, :, :5], LABELS, "the data"),
        ([], None, "no samples"),
        (3, LABELS, "the data must be a path or an array"),
        ([IMAGES[0], IMAGES[1, :2]], [0, 1], "cannot join"),
        ([(IMAGES[0],) * 3], None, "has 3 parts"),
        ("absent.npy", LABELS, "absent.npy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_is_named_without_temporary_paths(model, data, labels, message):
    with pytest.raises(tenon.InputError, match=message) as caught:
        model.evaluate(data, labels)
    assert "tenon-" not in str(caught.value)


def test_merged_parts_equal_the_whole(model):
    other = tenon.compile(classifier("y = Abs(scores)"))
    whole, *parts = (
        model.evaluate(IMAGES[part], LABELS[part], against=other, expect=0.75)
        for part in (slice(None), slice(1), slice(1, 50), slice(50, None))
    )
    merged = tenon.Evaluation.merge(pickle.loads(pickle.dumps(parts)))
    assert whole.against["differences"]
    assert (parts[0].passed, merged.passed) == (False, True)
    for result in whole, merged:
        for difference in result.against["differences"]:
            del difference["source"]
    assert merged == whole
    with pytest.raises(tenon.InputError, match="cannot be merged"):
        tenon.Evaluation.merge([whole, model.evaluate(IMAGES, LABELS)])


def test_calibrating_for_int8(model, tmp_path):
    table = model.calibrate(IMAGES, method="minmax")
    assert (table.samples, table.output) == (120, None)
    assert table.entries[0]["max"] == pytest.approx(IMAGES.max())
    quantised = tenon.compile(classifier(), precision="int8", calibration=table)
    assert 1e-3 < np.abs(quantised(IMAGES) - SCORES).max() < 0.1
    assert quantised.verify(IMAGES[:2])
    assert quantised.evaluate(IMAGES, LABELS, against="fp32").against["correct"] == 90
    assert quantised.calibrate(IMAGES, method="minmax").entries == table.entries
    assert model.evaluate(IMAGES, LABELS, precision="int8", calibration=table) == quantised.evaluate(
        IMAGES, LABELS
    )
    table.save(tmp_path / "table.json")
    converted = tenon.calibrate(tmp_path / "table.json", format="tensorrt")
    assert (converted.table_format, len(converted.entries)) == ("tensorrt", len(table.entries))


def test_tuning(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tuning = model.tune(IMAGES, LABELS, max_loss=20, knobs=["fp16"], speed="modelled")
    assert not list(tmp_path.iterdir())
    assert tuning.speedup > 1
    assert "data:image/svg+xml" in tuning._repr_html_()
    assert f"Point {tuning.chosen} is" in repr(tuning)
    assert 1e-5 < np.abs(tenon.compile(classifier(), tuning=tuning)(IMAGES) - SCORES).max() < 0.05
    tuning.save("t.json")
    exact = 1 + [point["speedup"] for point in tuning.points].index(1)
    for point in (tuning, exact), f"t.json:{exact}":
        assert_allclose(tenon.compile(classifier(), tuning=point)(IMAGES), SCORES, atol=1e-5)


def test_bench(model):
    result = model.bench(IMAGES[:4], seconds=0.02, profile=True)
    assert 0 < result.min_ms <= result.median_ms <= result.p99_ms
    assert (result.threads, result.inputs) == (1, ["float32[4x3x8x8]"])
    assert "conv" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["profile"] == result.profile == result["profile"]
    assert model.bench(seconds=0.01, threads=2, O=0).profile is None


class Markup(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_names_from_a_model_stay_text():
    name = "<script>\x1b[2J"
    source = classifier()
    source.graph.name = source.graph.node[0].name = name
    source.graph.output[0].name = source.graph.node[-1].output[0] = name
    model = tenon.compile(source)
    results = (
        model,
        model.verify(),
        model.bench(seconds=0.01, profile=True),
        model.calibrate(IMAGES[:9], rank=True),
        model.evaluate(IMAGES, LABELS, classes=[f"{name}{label}" for label in range(10)]),
    )
    for result in results:
        page = Markup(result._repr_html_())
        assert "table" in page.tags
        assert "script" not in page.tags
        assert r"<script>\x1b[2J" in page.text
        assert r"<script>\x1b[2J" in repr(result)
