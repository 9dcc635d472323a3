"""The default number of threads follows the affinity mask and the control groups, and idle threads sleep."""

import os
import subprocess
import sys

import onnx
import pytest
from harness import tenon_json
from stressing import PROGRAMS, parsed, stress

CPUS = sorted(os.sched_getaffinity(0))
OTHER_MOUNTS = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n23 22 0:5 / /cut short\n\n"


def mount(place, group="/", kind="cgroup2", options="rw"):
    return f"30 22 0:26 {group} {place} rw,nosuid shared:4 master:2 - {kind} cgroup {options}\n"


def version_1(place, controllers, group="/"):
    return mount(place, group, "cgroup", f"rw,{controllers}")


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": 50000}


GROUPS = {
    "a container": ("0::/", mount("/cg"), {"cg/cpu.max": "300000 100000"}, 3),
    "a fraction": ("0::/", mount("/cg"), {"cg/cpu.max": "150000 100000"}, 2),
    "no limit": ("0::/a", mount("/cg"), {"cg/a/cpu.max": "max 100000"}, 0),
    "its own group": ("0::/a/b", mount("/cg"), {"cg/a/cpu.max": "8 1", "cg/a/b/cpu.max": "5 1"}, 5),
    "a group above": ("0::/a/b/c", mount("/cg"), {"cg/a/cpu.max": "2 1", "cg/a/b/c/cpu.max": "5 1"}, 2),
    "a neighbour": ("0::/a", mount("/cg"), {"cg/b/cpu.max": "2 1", "cpu.max": "2 1"}, 0),
    "odd names": ("0::/a b:c", mount(r"/c\040g"), {"c g/a b:c/cpu.max": "4 1"}, 4),
    "a mounted subgroup": ("0::/a/b", mount("/cg", "/a"), {"cg/b/cpu.max": "6 1"}, 6),
    "a longer name": ("0::/ab", mount("/cg", "/a"), {"cg/cpu.max": "6 1", "cgb/cpu.max": "6 1"}, 0),
    "outside the namespace": ("0::/../b", mount("/cg"), {"cg/cpu.max": "6 1"}, 0),
    "version 1": (
        "5:cpuset:/x\n4:cpu,cpuacct:/a/b\n0::/",
        version_1("/set", "cpuset") + version_1("/cpu", "cpu,cpuacct") + mount("/unified"),
        quota("set/a", 1) | quota("cpu/x", 1) | quota("cpu/a", 350000) | quota("cpu/a/b", -1),
        7,
    ),
    "version 1 in Docker": (
        "4:cpu:/docker/1",
        version_1("/cpu", "cpu", "/docker/1"),
        quota("cpu", 100000),
        2,
    ),
    "no control groups": ("", "", {}, 0),
}


@pytest.mark.parametrize("name", GROUPS)
def test_the_limit_of_control_groups(name, tmp_path):
    own, mounts, files, expected = GROUPS[name]
    for path, text in {
        "proc/self/cgroup": own,
        "proc/self/mountinfo": OTHER_MOUNTS + mounts,
        **files,
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{text}\n")
    assert int(subprocess.check_output([PROGRAMS / "cpu-count", tmp_path])) == expected


def test_idle_workers_sleep(artefact_of):
    figures = stress("plain", "idle", artefact_of("static"), 3)
    assert figures["default_threads"] == int(subprocess.check_output([PROGRAMS / "cpu-count"])) <= len(CPUS)
    assert figures["workers"] == figures["default_threads"] - 1 + 3


CONFINE = """
import os, pathlib, subprocess, sys
for line in pathlib.Path("/proc/self/mounts").read_text().splitlines():
    _, place, kind, *_ = line.split()
    if kind == "cgroup2":
        subprocess.run(["mount", "-t", "tmpfs", "none", place], check=True)
        pathlib.Path(place, "cpu.max").write_text("50000 100000")
assert os.path.exists("/sys/fs/cgroup/cpu.max") or os.path.exists("/sys/fs/cgroup/unified/cpu.max")
os.execvp(sys.argv[1], sys.argv[1:])
"""
"""In a mount namespace of its own, it hides the real control groups behind one with half a CPU."""


@pytest.fixture(params=["affinity", "quota"])
def on_one_cpu(request):
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    if request.param == "affinity":
        return ["taskset", "--cpu-list", str(CPUS[-1])]
    launcher = ["unshare", "--map-root-user", "--mount", sys.executable, "-S", "-c", CONFINE]
    if subprocess.run([*launcher, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("needs a mount namespace and control groups of version 2")
    return launcher


def test_the_runtime_and_the_program_keep_to_one_cpu(artefact_of, on_one_cpu, tmp_path):
    assert stress("plain", "idle", artefact_of("static"), 1, on_one_cpu)["default_threads"] == 1
    loadable = tmp_path / "model.nvdla"
    onnx.save(
        parsed("(float[1, 8, 4, 4] x) => (float[1, 8, 4, 4] y) { y = Relu(x) }"), tmp_path / "model.onnx"
    )
    tenon_json("compile", tmp_path / "model.onnx", "--target=nvdla", "-o", loadable)
    for path in (artefact_of("static"), loadable):
        assert tenon_json("bench", path, "--seconds=0", launcher=on_one_cpu)["threads"] == 1
