"""Write docs/operators.md from the results that a full run of the conformance suite saved."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
from cases import MODES, NodeCase, node_cases, qualified
from onnx import helper
from onnxruntime.capi import _pybind_state as onnxruntime_registry

ROOT = Path(__file__).resolve().parents[2]
MICROSOFT = "com.microsoft"

Trial = dict[str, Any]
"""One case in one mode, as `tenon test --json` reports it."""

INTRODUCTION = """\
# Operators

<!-- Written by `make operators-doc`. Edit tests/conformance/operators_page.py, not this page. -->

These are the results of the node cases of onnx {version}, compiled for the CPU at `-O3` and compared with
ONNX's own tolerance (rtol 1e-3, atol 1e-7, integers exact). `make check-conformance FULL=1` runs them, and
`make operators-doc` then rewrites this page.

| Mode | What the compiler knows of each input |
|---|---|
| static | Its shape. Axes, pads and the like that are inputs still arrive at run time |
| dynamic | Its rank. Every dimension is a symbol of its own |
| constant | Its value |

A numeric case takes and gives only tensors of numbers or bools, and is neither random nor about training."""


def passes(trial: Trial) -> bool:
    return trial["status"] in ("passed", "unexpected_pass")


def rate(trials: list[Trial]) -> str:
    passed = sum(map(passes, trials))
    return f"{passed:,} of {len(trials):,} ({passed / len(trials):.1%})"


def rate_table(trials: list[Trial], cases: dict[str, NodeCase]) -> str:
    rows = []
    for mode in MODES:
        chosen = [trial for trial in trials if trial["mode"] == mode]
        rows.append(
            [mode, rate(chosen), rate([trial for trial in chosen if cases[trial["name"]].is_numeric])]
        )
    return table(["Mode", "All cases", "Numeric cases"], rows)


def table(heading: list[str], rows: Iterable[Iterable[object]]) -> str:
    cells = ([str(cell).replace("|", "\\|") for cell in row] for row in (heading, *rows))
    first, *rest = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([first, "|---" * len(heading) + "|", *rest])


def listed(names: Iterable[str]) -> str:
    return textwrap.fill(", ".join(sorted(names)) + ".", 110) if names else "None."


def operator_table(trials: list[Trial], cases: dict[str, NodeCase]) -> str:
    passed = {(trial["name"], trial["mode"]) for trial in trials if passes(trial)}
    names = defaultdict(list)
    for name, case in cases.items():
        for operator in case.operators:
            names[operator].append(name)
    rows = (
        [operator, len(own), *(sum((name, mode) in passed for name in own) for mode in MODES)]
        for operator, own in sorted(names.items())
    )
    return table(["Operator", "Cases", *MODES], rows)


def failure_table(trials: list[Trial], cases: dict[str, NodeCase]) -> str:
    by_reason = defaultdict(list)
    for trial in trials:
        if not passes(trial):
            by_reason[trial.get("known_failure") or " ".join(trial["reason"].split())].append(trial)
    rows = []
    for reason, failing in by_reason.items():
        names = {trial["name"] for trial in failing}
        operators = sorted(set().union(*(cases[name].operators for name in names)))
        modes = [mode for mode in MODES if any(trial["mode"] == mode for trial in failing)]
        rows.append([", ".join(operators), len(names), ", ".join(modes), reason])
    return table(["Operators", "Cases", "Modes", "Reason"], sorted(rows))


def known_operators() -> set[tuple[str, str]]:
    """The domain and name of each operator that ONNX defines or that ONNX Runtime adds."""
    operators = {
        (schema.domain, schema.name) for schema in onnx.defs.get_all_schemas() if not schema.deprecated
    }
    kernels = onnxruntime_registry.get_all_opkernel_def()
    return operators | {(MICROSOFT, kernel.op_name) for kernel in kernels if kernel.domain == MICROSOFT}


def refused_operators(tenon: Path, operators: set[tuple[str, str]]) -> set[str]:
    """Gives Tenon a model with one node of each, since its refusal lists all that it does not support."""
    nodes = [
        helper.make_node(name, [], [qualified(domain, name)], domain=domain) for domain, name in operators
    ]
    graph = helper.make_graph(nodes, "all", [], [onnx.ValueInfoProto(name=node.output[0]) for node in nodes])
    newest = {domain: versions[1] for domain, versions in onnx.defs.C.schema_version_map().items()}
    opsets = [helper.make_opsetid(domain, newest.get(domain, 1)) for domain in dict(operators)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "all.onnx"
        onnx.save(helper.make_model(graph, opset_imports=opsets), path)
        message = subprocess.run([tenon, "inspect", path], capture_output=True, text=True, check=False).stderr
    if "unsupported operators" not in message:
        sys.exit(f"expected a list of unsupported operators, but Tenon said: {message}")
    return set(re.findall(r"^  (\S+) \(", message, re.MULTILINE))


def page(trials: list[Trial], cases: dict[str, NodeCase], tenon: Path) -> str:
    operators = known_operators()
    refused = refused_operators(tenon, operators)
    standard = {qualified(domain, name) for domain, name in operators if domain != MICROSOFT}
    tested = set().union(*(case.operators for case in cases.values()))
    parts = [
        INTRODUCTION.format(version=onnx.__version__),
        rate_table(trials, cases),
        "## Cases that fail",
        "`share/tenon/known_failures.txt` names each one.",
        failure_table(trials, cases),
        "## Operators that are refused",
        listed(standard & refused),
        "## Operators without a node case",
        "Tenon also imports these standard operators:",
        listed(standard - refused - tested),
        f"And these of the `{MICROSOFT}` domain:",
        listed(
            {
                name
                for domain, name in operators
                if domain == MICROSOFT and qualified(domain, name) not in refused
            }
        ),
        "## Cases passed, by operator",
        "A case counts for each of its operators, and an `_expanded` one for its function.",
        operator_table(trials, cases),
    ]
    return "\n\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=ROOT / "build/bin/tenon")
    parser.add_argument("--results", type=Path, default=ROOT / "build/conformance.json")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/operators.md")
    arguments = parser.parse_args()
    if not arguments.results.exists():
        sys.exit(f"{arguments.results} is missing; run `make check-conformance FULL=1`")
    cases = node_cases()
    trials = [trial for trial in json.loads(arguments.results.read_text())["cases"] if trial["name"] in cases]
    if len(trials) != len(cases) * len(MODES):
        sys.exit(f"{arguments.results} does not hold every node case in every mode")
    arguments.page.write_text(page(trials, cases, arguments.tenon))


if __name__ == "__main__":
    main()
