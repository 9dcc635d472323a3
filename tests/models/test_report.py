"""The pages that `--report` writes, opened in headless Chromium."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from browser import Browser
from classifiers import flattening, one_bright
from harness import refusal, saved, tenon, tenon_json
from knobs import Classifier
from onnx import TensorProto, helper, numpy_helper
from planted import run_planted
from test_test_command import X, write_case

QUICK = ("--seconds", 0.01, "--threads", 1)
ROWS = "#layer-table tbody tr"
# Whether `it` lies wholly inside the visible part of its pane.
IN_VIEW = """((inner, outer) => inner.top >= outer.top && inner.bottom <= outer.bottom)(
    it.getBoundingClientRect(), it.closest('.pane').getBoundingClientRect())"""

HOSTILE = [
    "</script><script>window.hacked = 1</script>",
    "</title></text></svg><img src=x onerror='window.hacked = 1'>",
    '" onload="window.hacked = 1" a=\'&amp; {data} <!--',
    "two\nlines",
    "stray??bytes",
]


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program = shutil.which("chromium")
    if not program:
        pytest.skip("needs chromium; see scripts/packages-test.txt")
    browser = Browser(program, tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def opened(chromium):
    """Opens a page, and after the test requires that it had no error and asked for no other file."""
    pages = []

    def open_page(path, **window):
        pages.append(path.as_uri())
        chromium.open(path, **window)
        assert chromium("document.body.dataset.ready") == "true", chromium.errors()
        return chromium

    yield open_page
    assert chromium.errors() == []
    assert chromium.requests() == pages[-1:]
    assert chromium.each("[src], [href], link, img, iframe") == []


def data_of(page):
    return json.loads(re.search(r'id="report-data"[^>]*>(.*?)</script>', page.read_text())[1])


def write_chain(path, names):
    """Blocks of Neg, Tanh, Mul and a residual Add, on a length that fills no whole number of vectors."""
    nodes = []
    for number, name in enumerate(names):
        kind = ["Neg", "Tanh", "Mul", "Add"][number % 4]
        others = {"Mul": ["factor"], "Add": [f"t{number - 3}"]}.get(kind, [])
        nodes.append(helper.make_node(kind, [f"t{number}", *others], [f"t{number + 1}"], name=name))
    ends = [[helper.make_tensor_value_info(f"t{n}", TensorProto.FLOAT, [37])] for n in (0, len(names))]
    graph = helper.make_graph(nodes, "chain", *ends, [numpy_helper.from_array(np.float32(1e-3), "factor")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString().replace(b"stray??", b"stray\xff\x1b"))
    return path


def write_failure(folder, names, wrong):
    """The page for a chain with a kernel for each node, of which one leaves its last elements unwritten."""
    options = "-O0", "--threads", 1, "--report", folder / "page.html", "--json"
    model = write_chain(folder / "chain.onnx", names)
    run_planted("verify", model, *options, fault=f"tail-unwritten@{names[wrong]}", status=1)
    return folder / "page.html"


@pytest.fixture(scope="module")
def profile(artefact, tmp_path_factory):
    page = tmp_path_factory.mktemp("bench") / "page.html"
    return page, tenon_json("bench", artefact, *QUICK, "--report", page)["profile"]


def test_the_data_is_what_bench_printed(profile):
    page, steps = profile
    data = data_of(page)
    assert (data["format_version"], data["command"], data["passed"]) == (1, "bench", None)
    keys = "nodes", "after", "gflops", "share_of_peak"
    assert [[layer[key] for key in ("ms", *keys)] for layer in data["layers"]] == [
        [step[key] for key in ("total_ms", *keys)] for step in steps
    ]
    assert not re.search(r"https?:|url\(|@import", page.read_text())


def test_a_profile_opens_at_its_slowest_layer_and_sorts(opened, profile):
    page, steps = opened(profile[0]), profile[1]
    slowest_first = sorted(range(len(steps)), key=lambda number: -steps[number]["total_ms"])
    assert page.each(".node.chosen, tr.chosen", "[+it.dataset.layer, it.dataset.level]") == [
        [slowest_first[0], "4"],
        [slowest_first[0], None],
    ]
    assert len(page.each("#edges path")) == sum(len(step["after"]) for step in steps)
    assert all(text.endswith("s") for text in page.each(".node .value"))
    assert len(page.each("#legend span")) == 5
    page.click("#layer-table th:nth-child(4) button")
    assert page.each(ROWS, "+it.dataset.layer") == slowest_first


def test_the_graph_the_table_and_the_bars_share_a_selection_and_a_filter(opened, profile):
    page, steps = opened(profile[0]), profile[1]

    def chosen():
        return page.each(".node.chosen, tr.chosen", "+it.dataset.layer")

    page.click(".node[data-layer='2']")
    assert chosen() == [2, 2]
    page.click("tr[data-layer='0']")
    page.press("ArrowDown")
    assert chosen() == [1, 1]
    assert page.each("#detail code") == steps[1]["nodes"]
    page.click(".plot svg")
    assert chosen()[0] in {(len(steps) - 1) // 2, len(steps) // 2}

    page.type("#layer-filter", "PRODUCT")
    products = [number for number, step in enumerate(steps) if "product" in step["kernel"]]
    assert 0 < len(products) < len(steps)
    assert page.each(ROWS, "+it.dataset.layer") == products
    assert page.each(".node:not(.dimmed)", "+it.dataset.layer") == products


def test_a_page_follows_the_colour_scheme_and_fits_a_narrow_window(opened, profile):
    background = "getComputedStyle(document.body).backgroundColor"
    light = opened(profile[0])(background)
    page = opened(profile[0], width=360, height=700, scheme="dark")
    assert page(background) != light
    assert page("document.documentElement.scrollWidth") <= 360


def test_a_pass_marks_no_layer(opened, model, tmp_path):
    tenon("verify", model, "--check-passes", "--report", tmp_path / "page.html")
    page = opened(tmp_path / "page.html")
    assert page.each(".verdict") == ["✓ Passed"]
    assert page.each(ROWS)
    assert "tn-fuse" in page.each("#passes td")
    assert page.each("#cause, .first-bad, .node.failed") == []


def test_the_first_bad_layer_of_2000_is_marked_and_in_view(opened, tmp_path):
    page = opened(write_failure(tmp_path, [f"layer_{number}" for number in range(2000)], wrong=1500))
    assert page.each(".verdict") == ["✕ Failed"]
    assert len(page.each(".node")) == len(page.each(ROWS)) == 2000
    assert page.each("#cause code") == page.each("#detail code") == ["layer_1500"]
    assert page.each(".first-bad", f"it.textContent.includes('▶') && {IN_VIEW}") == [True, True]
    page.type("#layer-filter", "layer_77 mul")
    page.press("Enter")
    assert page.each(f"{ROWS} .name") == ["layer_770", "layer_774", "layer_778"]
    assert page.each(".node.chosen", f"[+it.dataset.layer, {IN_VIEW}]") == [[770, True]]


def test_hostile_names_stay_text(opened, tmp_path):
    page = opened(write_failure(tmp_path, HOSTILE, wrong=0))
    # The artefact's record is JSON, in which a stray byte has already become U+FFFD.
    shown = [name.replace("??", "\ufffd\\x1b") for name in HOSTILE]
    assert page.each(".node title") == page.each(f"{ROWS} .name") == shown
    assert page.each("#cause code") == page.each("#detail code") == shown[:1]
    assert page("[document.scripts.length, 'hacked' in window]") == [2, False]


def test_cases_show_by_status_with_failures_first(opened, tmp_path):
    write_case(tmp_path / "cases/a_right", [X, X.clip(0)])
    write_case(tmp_path / "cases/b_known", [X, X])
    write_case(tmp_path / "cases/c_<img src=x>", [X, X])
    (tmp_path / "known.txt").write_text("b_known static the expected values are wrong\n")
    options = "--known-failures", tmp_path / "known.txt", "--report", tmp_path / "page.html"
    tenon("test", tmp_path / "cases", *options, status=1)
    page = opened(tmp_path / "page.html")
    failed, skipped, passed = page.each(
        "#case-table tbody tr", "[...it.cells].map((cell) => cell.textContent)"
    )
    assert [failed[0], skipped[0], passed[0]] == ["✕ failed", "\N{EN DASH} skipped", "✓ passed"]
    assert failed[1] == "c_<img src=x> (static)"
    assert passed[2].endswith("s")
    assert "[0, 1] is 0, expected -2" in failed[3]
    assert "the expected values are wrong" in skipped[3]
    page.click("#statuses .passed")
    assert page.each("#case-table td.name") == ["a_right (static)"]


@pytest.mark.parametrize("command", ["verify", "bench", "test"])
def test_a_bad_path_is_refused_before_the_model_is_read(command, tmp_path):
    for path, cause in [(tmp_path / "missing/page.html", "No such"), (tmp_path, "folder"), ("", "No such")]:
        message = refusal(command, tmp_path / "absent.onnx", "--report", path)
        assert "--report" in message
        assert cause in message
    assert "absent.onnx" in refusal(command, tmp_path / "absent.onnx", "--report", tmp_path / "page.html")
    assert list(tmp_path.iterdir()) == []


def test_a_report_does_not_replace_the_model(tmp_path):
    model = write_chain(tmp_path / "chain.onnx", ["only"])
    assert "would replace" in refusal("verify", model, "--report", model)
    assert onnx.load(model).graph.node[0].name == "only"


def test_confusion_matrix(opened, tmp_path):
    names = [name for name in HOSTILE if "\n" not in name and '"' not in name]
    (tmp_path / "classes.txt").write_text("\n".join(names))
    samples = saved(tmp_path / "x.npy", one_bright([0, 0, 1, 2, 2, 2], [3]))
    labels = saved(tmp_path / "y.npy", [0, 1, 1, 0, 0, 2])
    options = "--data", samples, "--labels", labels, "--classes", tmp_path / "classes.txt"
    tenon("eval", flattening(tmp_path, [1, 3]), *options, "--report", tmp_path / "page.html")

    page = opened(tmp_path / "page.html")
    assert page.each("#matrix .cell") == ["1", "", "2", "1", "1", "", "", "", "1"]
    assert page.each("#matrix .label") == [f"{number} {name}" for number, name in enumerate(names)]
    assert page.each("#classes-pane td.bar") == ["33.3%", "50.0%", "100.0%"]
    assert page("window.hacked") is None


def test_pareto_set_and_ranking(opened, tmp_path):
    classifier = Classifier(depth=1)
    model, data = classifier.save(tmp_path / "model.onnx"), classifier.save_data(tmp_path, 200)
    options = "--knobs", "int8", "--speed", "modelled", "--max-loss", 5, "--threads", 1
    files = "-o", tmp_path / "tuning.json", "--report", tmp_path / "page.html"
    result = tenon_json("tune", model, *data, *options, *files)

    page = opened(tmp_path / "page.html")
    assert page.each("#points-pane td.bar") == [f"{point['speedup']:.2f}\u00d7" for point in result["points"]]
    assert page.each("#ranking-pane td.name") == [layer["layer"] for layer in result["ranking"]]
