"""The tables of docs/compatibility.md give the versions that the code has, and leave none out."""

import re

from harness import ROOT

PAGE = (ROOT / "docs/compatibility.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| (.+?) \| (\d+) \|.*\| (\[`.*) \|$", PAGE, re.MULTILINE)
LISTED = [
    (path, name, version)
    for _, version, cell in ROWS
    for name, path in re.findall(r"\[`(\w+)`\]\(\.\./(.*?)\)", cell)
]
DEFINITION = re.compile(
    r"^(?:.*\b(?:constexpr|final) .*?|#define )?\b(\w*(?:[vV]ersion|VERSION))(?: =)? \d+\b", re.MULTILINE
)

NOT_STORED = {
    # Both ends come from one release.
    "TENON_EXECUTOR_VERSION",
    "exchangeVersion",
    "VERSION",
    "_VERSION",
    # Tables of the runtime's libraries, which the page mentions at its end.
    "TENON_CUDA_VERSION",
    "TENON_NVDLA_VERSION",
    # Other projects' versions.
    "IR_VERSION",
    "majorVersion",
    "oldestVersion",
}


def test_each_row_has_its_constants_value():
    assert len(ROWS) == len(re.findall(r"^\|.*\| [0-9a-f]{7} \|", PAGE, re.MULTILINE)) > 0
    for path, name, version in LISTED:
        # It is a number, or text that ends in one.
        value = re.search(rf'\b{name}(?: = | |\()(?:"[^"\d]*)?(\d+)', (ROOT / path).read_text())
        assert value, f"{path} does not define {name}"
        assert value[1] == version, f"{name} in {path}"


def test_each_version_in_the_code_has_a_row():
    folders = "src", "include", "tools", "bindings", "benchmarks"
    suffixes = {".c", ".cpp", ".h", ".hpp", ".java", ".py"}
    found = {
        (path.relative_to(ROOT).as_posix(), name)
        for folder in folders
        for path in (ROOT / folder).rglob("*")
        if path.suffix in suffixes
        for name in DEFINITION.findall(path.read_text(encoding="utf-8"))
        if name not in NOT_STORED
    }
    assert ("src/runtime/format.h", "TENON_FORMAT_VERSION") in found
    # The second is a field's number in ONNX's schema.
    assert found - {(path, name) for path, name, _ in LISTED} <= {("src/draft/Encoding.cpp", "irVersion")}
