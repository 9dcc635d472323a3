"""What a C header declares, as lines of text: functions, types, layouts and constants.

Run as a program, it rewrites the lists in interfaces/.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LISTS = Path(__file__).parent / "interfaces"
CLANG = ["clang-22", "-xc", "-std=gnu11", f"-I{ROOT}/include", f"-I{ROOT}/src"]
SYSTEM = ["stdarg.h", "stdbool.h", "stddef.h", "stdint.h", "stdio.h", "string.h", "unistd.h"]
INTERFACES = {
    "runtime": (["tenon/runtime.h", "tenon/gpu.h"], []),
    "plugin": (["tenon/plugin.h"], ["tenon/runtime.h"]),
    "artefact": (["runtime/cpu_abi.h"], []),
    "executors": (["runtime/cuda_abi.h", "runtime/nvdla_abi.h"], ["runtime/partitions.h"]),
    "hpvm": (["tenon/hpvm/hpvm.h", "tenon/hpvm/tensor_runtime.h"], []),
}
"""For each list: its headers, and those that they include whose declarations are left out."""


def _clang(headers: list[str], *options: str, code: str = "") -> str:
    source = "".join(f"#include <{header}>\n" for header in headers) + code
    return subprocess.run(
        [*CLANG, *options, "-"], input=source, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def _declarations(headers: list[str]) -> list[dict]:
    tree = json.loads(_clang(headers, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    return [node for node in tree["inner"] if not node.get("isImplicit")]


def _members(node: dict, kind: str) -> list[dict]:
    return [member for member in node.get("inner", []) if member["kind"] == kind]


def _facts(node: dict) -> Iterator[tuple[str, str]]:
    """Each is a line with %ld in it or not, and the C expression for that."""
    name, kind = node.get("name"), node["kind"]
    if kind == "FunctionDecl" and node.get("storageClass") != "static":
        yield f"function {name}: {node['type']['qualType']}", "0"
    elif kind == "TypedefDecl" and "(" in node["type"]["qualType"]:
        yield f"type {name}: {node['type']['qualType']}", "0"
    elif kind == "RecordDecl" and node.get("completeDefinition"):
        yield f"struct {name}: %ld bytes", f"sizeof(struct {name})"
        for field in _members(node, "FieldDecl"):
            line = f"field {name}.{field['name']} at %ld: {field['type']['qualType']}"
            yield line, f"offsetof(struct {name}, {field['name']})"
    for constant in _members(node, "EnumConstantDecl"):
        yield f"constant {constant['name']}: %ld", constant["name"]


def _macros(headers: list[str]) -> set[str]:
    definitions = (line.split(maxsplit=2) for line in _clang(headers, "-E", "-dM").splitlines())
    return {f"macro {words[1]}: {words[2]}" for words in definitions if len(words) == 3}


def describe(interface: str) -> list[str]:
    headers, included = INTERFACES[interface]
    before = SYSTEM + included
    own = _declarations(before + headers)[len(_declarations(before)) :]
    calls = [
        f"printf({json.dumps(line + chr(10))}, (long){value});"
        for node in own
        for line, value in _facts(node)
    ]
    with tempfile.TemporaryDirectory() as folder:
        _clang(
            before + headers, "-w", "-o", f"{folder}/facts", code=f"int main(void) {{ {' '.join(calls)} }}"
        )
        lines = subprocess.check_output([f"{folder}/facts"], text=True).splitlines()
    return lines + sorted(_macros(before + headers) - _macros(before))


def listed(name: str) -> list[str]:
    return (LISTS / f"{name}.txt").read_text().splitlines()


if __name__ == "__main__":
    for each in INTERFACES:
        (LISTS / f"{each}.txt").write_text("".join(f"{line}\n" for line in describe(each)))
