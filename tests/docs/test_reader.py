"""The docs suite fails on a page that is wrong."""

import re

import pytest
from page import DocError
from reader import Reader


def block(language, text, marker=""):
    return (f"<!-- test: {marker} -->\n" if marker else "") + f"```{language}\n{text}\n```\n"


WRONG = {
    "a command that fails": (
        block("sh", "tenon inspect model.onnx\ntenon inspect none.onnx"),
        "exited with 2",
    ),
    "a failure that is not one": (block("sh", "tenon --version  # exits with 1"), "exited with 0, not 1"),
    "a failure in a pipe": (block("sh", "tenon inspect none.onnx | tenon --version"), "exited with 2"),
    "an indented block": ("1. Step\n\n   ```sh\n   tenon nothing\n   ```\n", "line 3"),
    "a missing program": (block("sh", "tenon-nothing"), "no program"),
    "unknown syntax": (block("sh", "tenon --version || true"), "shell syntax"),
    "an unset variable": (block("sh", "tenon inspect $NO_SUCH_MODEL"), "is not set"),
    "C that does not compile": (block("c", "tenon_nothing();"), "tenon_nothing"),
    "C that fails": (block("c", "return 4;"), "exited with 4"),
    "C++ that fails": (block("cpp", "int main() { return int{5}; }"), "exited with 5"),
    "Python that fails": (block("python", "raise SystemExit(6)"), "exited with 6"),
    "Python that raises": (block("python", "x = 1") + block("python", "x / 0"), "ZeroDivisionError"),
    "Python that stops early": (block("python", "raise SystemExit(0)"), "exited with 0"),
    "Python that is not valid": (block("python", "x = ", "dry-run slow"), "is not Python"),
    "IR that is not valid": (block("mlir", "tn.nothing"), "tn.nothing"),
    "another language": (block("bash", "tenon --version"), "cannot run bash"),
    "an open block": ("```sh\ntenon --version\n", "no complete block"),
    "a marker apart": (
        "<!-- test: given cases -->\n\n" + block("sh", "tenon --version"),
        "no complete block",
    ),
    "an unknown marker": (block("sh", "make test", "skip it"), "'skip' is not one of"),
    "no reason": (block("sh", "make test", "dry-run"), "needs a reason"),
    "a missing target": (block("sh", "make nothing", "dry-run slow"), "nothing"),
    "a missing option": (block("sh", "tenon bench x --second 9", "dry-run slow"), "no option --second"),
    "a stale excerpt": (block("cpp", "int nothing;", "excerpt tools/tenon/Main.cpp"), "is not in"),
    "a target in prose": ("Run `make\nnothing`.", "nothing"),
    "a command in prose": ("Run `tenon nothing MODEL`.", "no command nothing"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_fails_on(fault, tmp_path):
    page, message = WRONG[fault]
    with pytest.raises(DocError, match=re.escape(message)):
        Reader(tmp_path).read(page)


def test_blocks_run_in_order_as_in_a_shell(tmp_path):
    show = (
        "import os, sys; print(sys.argv[1:], os.environ['A'], os.environ['B'], sys.stdin.read().split()[0])"
    )
    commands = """
export A=one
tenon inspect none.onnx  # exits with 2
cd sub && tenon --version | B="$A two" python show.py *.py '*.py' \\
  '$A' a#b > shown
"""
    Reader(tmp_path).read(block("python", show, "file sub/show.py") + block("sh", commands))
    assert (tmp_path / "sub/shown").read_text() == "['show.py', '*.py', '$A', 'a#b'] one one two tenon\n"


def test_python_blocks_share_their_names_and_follow_the_shell(tmp_path):
    first = block("python", "import os, pickle\nclass Box: value = 'kept'")
    shell = block("sh", "mkdir sub && cd sub\nexport A=one")
    second = "print(pickle.loads(pickle.dumps(Box())).value, os.environ['A'], file=open('shown', 'w'))"
    Reader(tmp_path).read(first + shell + block("python", second))
    assert (tmp_path / "sub/shown").read_text() == "kept one\n"
