"""What happened to each case, and the reports of a run."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

Outcome = Literal["passed", "failed", "skipped"]
OUTCOMES: tuple[Outcome, ...] = ("passed", "failed", "skipped")

NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class Result:
    name: str
    outcome: Outcome
    reason: str = ""
    seconds: float = 0


def totals(results: list[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES)


def summary(suites: dict[str, list[Result]], seconds: dict[str, float]) -> str:
    """Why cases were skipped, which failed, a line for each suite, and then the totals."""
    lines = []
    for suite, results in suites.items():
        reasons = Counter(result.reason for result in results if result.outcome == "skipped")
        lines += [f"SKIPPED {count} in {suite}: {reason}" for reason, count in reasons.items()]
    for suite, results in suites.items():
        lines += [f"FAILED {suite} {result.name}" for result in results if result.outcome == "failed"]
    lines += [f"{suite:<12}{totals(results)} in {seconds[suite]:.0f} s" for suite, results in suites.items()]
    return "\n".join([*lines, totals([result for results in suites.values() for result in results])])


def xml_text(text: str) -> str:
    return NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)


def junit_counts(results: list[Result]) -> dict[str, str]:
    counts = Counter(result.outcome for result in results)
    return {
        "tests": str(len(results)),
        "failures": str(counts["failed"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }


def write_junit(suites: dict[str, list[Result]], path: Path) -> None:
    root = ElementTree.Element("testsuites", junit_counts([one for many in suites.values() for one in many]))
    for suite, results in suites.items():
        parent = ElementTree.SubElement(root, "testsuite", {"name": suite, **junit_counts(results)})
        for result in results:
            attributes = {"classname": suite, "name": xml_text(result.name), "time": f"{result.seconds:.3f}"}
            case = ElementTree.SubElement(parent, "testcase", attributes)
            if result.outcome != "passed":
                reason = xml_text(result.reason.strip())
                tag = "failure" if result.outcome == "failed" else "skipped"
                ElementTree.SubElement(case, tag, message=reason.partition("\n")[0]).text = reason
    ElementTree.indent(root)
    unfinished = path.with_name(f"{path.name}.unfinished")
    ElementTree.ElementTree(root).write(unfinished, encoding="utf-8", xml_declaration=True)
    unfinished.replace(path)
