"""One model whose every name is hostile goes through each writer, and another parser reads the result."""

import csv
import html.parser
import json
import os
import re
import shutil
import unicodedata
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from faulty_system import contents_of, start
from harness import FULL, ROOT, TENON, saved
from onnx import TensorProto, helper, numpy_helper
from writers import PROGRAM

#: What would be code, a tag or a file if any part of a name stopped being text.
MARK = "planted"
NAME = (
    b'=1+1,"\' */ planted(); /* \\" ??/\n#error planted\n\r'
    b"</script></title><planted a='&amp;'>]]><!-- {0} %s $(planted) `planted` ../../planted/ "
    b"\x1b[2J\x07\t\xc2\x9b2J \xe2\x80\xae \xef\xbf\xbf \xff\xc0 \\"
)
FILE_NAME = os.fsdecode(NAME.replace(b"/", b"|"))
DATA = "--data", "x.npy", "--labels", "y.npy", "--threads", "1"


def model_with(text):
    """Protobuf's writer refuses invalid UTF-8, so the text replaces a stand-in of the same length."""
    stand_in = "@" * len(text)
    x, w, hidden, y, batch, conv, relu, graph = (stand_in + letter + stand_in for letter in "xwhybcrg")
    weights = numpy_helper.from_array(np.eye(4, dtype=np.float32).reshape(4, 4, 1, 1), w)
    nodes = [helper.make_node("Conv", [x, w], [hidden], conv), helper.make_node("Relu", [hidden], [y], relu)]
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, 4, 1, 1])] for name in (x, y))
    model = helper.make_model(
        helper.make_graph(nodes, graph, *ends, [weights]),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
        producer_name=stand_in,
    )
    return model.SerializeToString().replace(stand_in.encode(), text)


class Desk:
    """A folder with data and a model, whose file has a hostile name too."""

    def __init__(self, folder, text):
        self.folder, self.model = folder, f"./{FILE_NAME}.onnx"
        (folder / self.model).write_bytes(model_with(text))
        labels = np.arange(40) % 4
        samples = saved(folder / "x.npy", np.eye(4, dtype=np.float32)[labels].reshape(-1, 4, 1, 1))
        shutil.copy(samples, folder / f"{FILE_NAME}.npy")
        saved(folder / "y.npy", labels)
        saved(folder / "one.npy", np.ones((1, 4, 1, 1), np.float32))
        saved(folder / "wrong.npy", np.zeros((1, 4, 1, 1), np.float32))

    def tenon(self, *words, status=0):
        """Gives standard output, once both streams have proved fit for a terminal."""
        finished = start(TENON, *words, cwd=self.folder, text=False, errors=None)
        assert finished.returncode == status, finished.stderr
        printed = finished.stdout.decode()
        assert_visible(finished.stderr.decode() + ("" if "--json" in words else printed))
        assert not list(self.folder.parent.rglob(MARK))
        return printed

    def emit(self, form, *options):
        self.tenon("compile", self.model, "--emit", form, "-o", form, *options)
        return self.folder / form


def assert_visible(text):
    hidden = {c for c in text if unicodedata.category(c) == "Cc" or c in "\u202e\uffff"} - {"\n", "\t"}
    assert not hidden


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    return Desk(tmp_path / "a/b", NAME)


@pytest.fixture
def twin(tmp_path):
    (tmp_path / "twin").mkdir()
    return Desk(tmp_path / "twin", b"plain")


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.data = [], "", None
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.tags and self.tags[-1][1].get("id") == "report-data" and self.data is None:
            self.data = json.loads(data)
        else:
            self.text += data


def assert_is_text_in_xml(path, shown=f"<{MARK} a='&amp;'>"):
    root = ElementTree.parse(path).getroot()
    assert not [element for element in root.iter() if MARK in element.tag or "a" in element.attrib]
    values = [value for element in root.iter() for value in element.attrib.values()]
    assert shown in "".join([*root.itertext(), *values])


COMMANDS = {
    "verify": ("--input", "one.npy", "--expected", "wrong.npy"),
    "bench": ("--seconds", "0", "--profile", "--threads", "1"),
    "eval": DATA,
    "calibrate": (*DATA, "-o", FILE_NAME),
    "tune": (*DATA, "--speed", "modelled", "--knobs", "int8", "-o", FILE_NAME, "--plot", "plot.svg"),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_pages_and_what_is_printed(command, desk):
    words, status = (command, desk.model, *COMMANDS[command]), int(command == "verify")
    desk.tenon(*words, "--report", "page.html", status=status)
    page = Page(desk.folder / "page.html")
    assert MARK not in [tag for tag, _ in page.tags]
    assert f"<{MARK} a='&amp;'>" in page.text
    assert MARK in page.data["subject"]
    if FULL or command == "verify":
        assert json.loads(desk.tenon(*words, "--json", status=status))
    if command == "tune":
        assert_is_text_in_xml(desk.folder / "plot.svg", r"\xef\xbf\xbf \xff")
    if command in ("calibrate", "tune"):
        assert json.loads((desk.folder / FILE_NAME).read_text("utf-8"))
        options = ("--tuning",) if command == "tune" else ("--precision", "int8", "--calibration")
        desk.tenon("compile", desk.model, *options, FILE_NAME, "-o", "approximate.so")


@pytest.mark.parametrize("target", ["cpu", "nvdla"])
def test_an_artefact_keeps_the_names(target, desk):
    options = ("--precision", "fp16", "--shape", "1x4x1x1") if target == "nvdla" else ()
    artefact = desk.emit("artefact", "--target", target, *options)
    for subject in desk.model, artefact:
        assert MARK in desk.tenon("inspect", subject)
        described = json.loads(desk.tenon("inspect", subject, "--json"))
        assert described["inputs"][0]["name"] == (NAME + b"x" + NAME).decode(errors="replace")
    desk.tenon("run", artefact, "--input", "one.npy", "--output-dir", FILE_NAME + ".out")
    assert list(contents_of(desk.folder / (FILE_NAME + ".out"))) == ["output_0.npy"]
    desk.tenon("run", artefact, "--input", "y.npy", status=2)


def test_mlir_and_onnx_read_back(desk):
    desk.emit("ir", "--target", "reference").rename(desk.folder / "model.mlir")
    desk.emit("onnx").rename(desk.folder / "again.onnx")
    onnx.load(desk.folder / "again.onnx")
    first, *others = (
        json.loads(desk.tenon("inspect", subject, "--json"))
        for subject in (desk.model, "model.mlir", "again.onnx")
    )
    for other in others:
        assert (other["inputs"], other["outputs"]) == (first["inputs"], first["outputs"])


def tokens_of(source, *flags):
    """What a compiler sees, with trigraphs on, and without the contents of strings."""
    finished = start("clang-22", "-x", "c++", "-trigraphs", "-E", "-P", "-w", *flags, source)
    assert finished.returncode == 0, finished.stderr
    return re.sub(r'"(\\.|[^"\\\n])*"', '""', finished.stdout).split()


def test_names_add_no_code_to_hpvm_c(desk, twin):
    folders = [side.folder / FILE_NAME for side in (desk, twin)]
    for side in desk, twin:
        side.tenon("compile", side.model, "--emit", "hpvm-c", "-o", FILE_NAME)
    assert contents_of(folders[0]).keys() == contents_of(folders[1]).keys()
    assert MARK in (folders[0] / "hpvm_c.cpp").read_text("utf-8")
    hostile, plain = (tokens_of(folder / "hpvm_c.cpp", f"-I{ROOT}/include/tenon/hpvm") for folder in folders)
    assert hostile == plain
    assert MARK not in "".join(hostile)


@pytest.mark.parametrize(("form", "target"), [("cuda", "cuda"), ("llvm", "cpu"), ("asm", "cpu")])
def test_generated_kernels_hold_no_names(form, target, desk):
    assert MARK.encode() not in desk.emit(form, "--target", target, "--shape", "1x4x1x1").read_bytes()


def test_predictions_are_no_formulas(desk):
    for first in "=+-@":
        name = first + FILE_NAME.replace("=", "") + ".npy"
        shutil.copy(desk.folder / "x.npy", desk.folder / name)
        words = "--target", "reference", f"--data={name}", "--labels", "y.npy", "--predictions", "out.csv"
        desk.tenon("eval", desk.model, *words)
        with (desk.folder / "out.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file, strict=True))
        assert [len(row) for row in rows] == [4] * 41
        assert rows[1][1].startswith(f"./{first}1+1,\"'")


def test_a_failure_replays_from_a_shell_and_stays_text_in_junit(desk):
    folder = f"cases/{FILE_NAME}"
    printed = desk.tenon("verify", desk.model, *COMMANDS["verify"], "--reduce", folder, status=1)
    command = printed.split("To replay it:\n")[1].strip()
    assert (desk.folder / folder / "replay.txt").read_text("utf-8") == command + "\n"
    replayed = start("bash", "-c", command, cwd=desk.folder)
    assert (replayed.returncode, replayed.stderr) == (1, "")

    desk.tenon("test", "cases", "--junit", "junit.xml", "--report", "page.html", status=1)
    assert_is_text_in_xml(desk.folder / "junit.xml")
    assert MARK not in [tag for tag, _ in Page(desk.folder / "page.html").tags]


def test_drawings_of_a_program(desk):
    (desk.folder / "program.c").write_text(PROGRAM)
    desk.tenon("cc", "program.c", "--emit", "ir", "-o", "program.mlir")
    graphs, escaped = desk.folder / "program.mlir", "".join(f"\\{byte:02X}" for byte in NAME)
    text = re.sub(r"@(leaf|root)\b", lambda name: f'@"{name[1]}{escaped}"', graphs.read_text())
    graphs.write_text(text.replace("program.c", escaped))
    assert MARK in desk.tenon("inspect", graphs, "--draw", "own.svg")
    assert json.loads(desk.tenon("inspect", graphs, "--draw", "graph.dot", "--json"))
    assert_is_text_in_xml(desk.folder / "own.svg")
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    drawn = start("dot", "-Tsvg", "graph.dot", "-o", "dot.svg", cwd=desk.folder)
    assert (drawn.returncode, drawn.stderr) == (0, "")
    assert_is_text_in_xml(desk.folder / "dot.svg")
