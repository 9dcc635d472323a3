"""Each planted fault is caught, traced to its cause and reduced, and the shipped program has none of them."""

import json
import re

import onnx
import pytest
from harness import FULL, ROOT, TENON, tenon
from planted import BREAKDOWNS, CULPRIT, FAULTS, PLANTED, count_nodes, replay, run_planted

NVDLA_NAMES = {"layer-falls-back", "unit-scales"}  # in test_nvdla_commands.py
GPU_NAMES = {"missing-barrier", "last-block-unguarded"}  # in test_emulator.py
GUARD_NAMES = {"tail-load-unmasked", "tail-store-unmasked", "scratch-too-short"}  # in test_guard_pages.py
NAMES = {fault.name for fault in FAULTS + BREAKDOWNS} | NVDLA_NAMES | GPU_NAMES | GUARD_NAMES
REDUCED = FAULTS if FULL else list({(fault.part, fault.kind): fault for fault in FAULTS}.values())
"""Every fault is traced. A sampled run reduces one of each part and kind."""


def assert_reduced(report, folder, fault, status):
    reduction = report["reduction"]
    reduced = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(reduced, full_check=True)
    assert reduction["nodes_before"] > 15
    assert reduction["nodes_after"] == count_nodes(reduced.graph) <= 5
    assert (folder / "replay.txt").read_text() == reduction["replay"] + "\n"
    replay(reduction["replay"], fault=fault.setting, status=status)
    replay(reduction["replay"], status=0)
    tenon("test", folder)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_fault_is_caught_traced_and_reduced(fault, tmp_path):
    command = ["verify", fault.save_model(tmp_path / "model.onnx"), *fault.options]
    run_planted(*command, status=0)

    reducing = ["--reduce", tmp_path / "case"] if fault in REDUCED else []
    finished = run_planted(*command, "--json", *reducing, fault=fault.setting, status=1)
    report = json.loads(finished.stdout)
    cause = report["cause"]
    assert (cause["part"], cause["kind"]) == (fault.part, fault.kind), cause
    assert cause["name"] == fault.blamed, cause
    assert CULPRIT in cause["nodes"], cause
    assert "decoy" not in cause["nodes"], cause
    if reducing:
        assert_reduced(report, tmp_path / "case", fault, status=1)


@pytest.mark.parametrize("fault", BREAKDOWNS, ids=lambda fault: fault.name)
def test_a_crash_or_an_internal_error_is_reduced(fault, tmp_path):
    model = fault.save_model(tmp_path / "model.onnx")
    finished = run_planted(
        "verify", model, "--json", "--reduce", tmp_path / "case", fault=fault.setting, status=3
    )
    assert fault.blamed in finished.stderr
    assert_reduced(json.loads(finished.stdout), tmp_path / "case", fault, status=3)


def test_every_site_has_a_test():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.cpp"))
    assert set(re.findall(r'\bplanted\(\s*"([^"]+)"', sources)) == NAMES


def test_the_shipped_program_has_no_faults(tmp_path):
    shipped, planted = TENON.read_bytes(), PLANTED.read_bytes()
    for word in ["TENON_FAULT", *NAMES]:
        assert word.encode() in planted
        assert word.encode() not in shipped, word
    fault = next(fault for fault in FAULTS if fault.name == "dropped-bias")
    run_planted(
        "verify", fault.save_model(tmp_path / "model.onnx"), fault=fault.name, program=TENON, status=0
    )
