"""tests/run_suites.py, which `make check` starts: its shards and reports, and that it notices failures."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import BUILD, ROOT

from tests.run_suites import SUITES, run_source
from tests.suites.google_test import GoogleTest
from tests.suites.lit_tests import Lit
from tests.suites.pytest_tests import Pytest
from tests.suites.source import Options

OPTIONS = Options(BUILD, sys.executable, name_filter="", shard=(1, 1), jobs=2, full=False, seed="")

PYTEST_CASES = """
import os, pytest
def test_passes(): pass
def test_fails(): assert 1 == 2, "the cause"
def test_skips(): pytest.skip("the reason")
@pytest.fixture
def broken():
    yield
    raise OSError("afterwards")
def test_leaves_badly(broken): pass
def test_crashes(): os._exit(0)
"""

GOOGLE_CASES = """
#include <gtest/gtest.h>
TEST(A, Passes) {}
TEST(A, Fails) { FAIL() << "the cause"; }
TEST(A, Skips) { GTEST_SKIP() << "the reason"; }
TEST(A, Crashes) { _exit(0); }
"""


def run_suites(*arguments, status=0):
    sampled = os.environ | {"TENON_TEST_FULL": "0"}
    command = [sys.executable, ROOT / "tests/run_suites.py", "--build", BUILD, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, env=sampled, check=False)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout.splitlines()


def names_in(report):
    return [
        f"{case.get('classname')} {case.get('name')}" for case in ElementTree.parse(report).iter("testcase")
    ]


def results_of(source):
    return {result.name.split("/")[-1].split("::")[-1]: result for result in run_source(source)}


def outcomes(results):
    return {name: result.outcome for name, result in results.items()}


def test_two_shards_list_the_cases_of_one_run():
    if not (BUILD / "tests/numerical/numerical-tests").exists() or not any(BUILD.glob("tests/unit/*-tests")):
        pytest.skip("needs the programs of every suite")
    whole, first, second = (run_suites("--list", "--shard", shard) for shard in ("1/1", "1/2", "2/2"))
    assert len(set(whole)) == len(whole)
    assert sorted(first + second) == sorted(whole)
    for shard in (first, second):
        assert {line.split()[0] for line in shard} == set(SUITES)


def test_two_shards_run_what_is_listed(tmp_path):
    choice = ["passes", "conformance", "--filter", "round", "--junit", tmp_path / "junit.xml"]
    ran = []
    for shard in ("1/2", "2/2"):
        totals = run_suites(*choice, "--shard", shard)[-1]
        names = names_in(tmp_path / "junit.xml")
        assert totals == f"{len(names)} passed, 0 failed, 0 skipped"
        ran += names
    assert {name.split()[0] for name in ran} == {"passes", "conformance"}
    assert sorted(ran) == sorted(run_suites(*choice, "--list"))


def test_a_run_of_no_cases_fails(tmp_path):
    printed = run_suites("conformance", "--filter=no such case", "--junit", tmp_path / "junit.xml", status=1)
    assert "FAILED: no case was run" in printed


def test_a_suite_that_is_not_built_fails(tmp_path):
    printed = run_suites("unit", "passes", "--build", tmp_path, status=1)
    assert printed[-1] == "0 passed, 2 failed, 0 skipped"
    assert len(ElementTree.parse(tmp_path / "junit.xml").findall(".//failure")) == 2


def test_outcomes_from_pytest(tmp_path):
    (tmp_path / "test_all.py").write_text(PYTEST_CASES)
    results = results_of(Pytest(str(tmp_path), OPTIONS))
    assert [name for name in results if results[name].outcome != "failed"] == ["test_passes", "test_skips"]
    assert len(results) == 5
    assert "the cause" in results["test_fails"].reason
    assert (results["test_skips"].outcome, results["test_skips"].reason) == ("skipped", "the reason")


def test_outcomes_from_google_test(tmp_path):
    (tmp_path / "all.cpp").write_text(GOOGLE_CASES)
    subprocess.run(["c++", "all.cpp", "-lgtest_main", "-lgtest", "-pthread"], cwd=tmp_path, check=True)
    results = results_of(GoogleTest(tmp_path / "a.out", OPTIONS))
    assert outcomes(results) == {
        "A.Passes": "passed",
        "A.Fails": "failed",
        "A.Skips": "skipped",
        "A.Crashes": "failed",
    }
    assert "the cause" in results["A.Fails"].reason
    assert results["A.Skips"].reason == "the reason"


def test_outcomes_from_lit(tmp_path):
    settings = "config.name = 'all'; config.suffixes = ['.test']; config.test_format = lit.formats.ShTest()"
    (tmp_path / "lit.cfg.py").write_text(f"import lit.formats; {settings}")
    (tmp_path / "passes.test").write_text("RUN: echo")
    (tmp_path / "fails.test").write_text("RUN: not echo")
    (tmp_path / "skips.test").write_text("REQUIRES: the-reason\nRUN: echo")
    results = results_of(Lit(tmp_path, OPTIONS))
    assert outcomes(results) == {"passes.test": "passed", "fails.test": "failed", "skips.test": "skipped"}
    assert "the-reason" in results["skips.test"].reason
