"""The wheel works on its own: without the checkout, LLVM or a C compiler."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from environment import Environment, outside_settings, run
from harness import FULL, ROOT, data_file, tenon

from scripts.bundle_libraries import GLIBC, needed_libraries

NVDLA = """
import sys, numpy, tenon
image = numpy.random.default_rng(0).random((1, 3, 64, 64), numpy.float32)
simulated, exact = tenon.compile(sys.argv[1], target="nvdla")(image), tenon.compile(sys.argv[1])(image)
assert 0 < abs(simulated - exact).max() < 0.02 * abs(exact).max()
"""

BESIDE_A_FRAMEWORK = """
import sys
{first}
{second}
import numpy
model = tenon.compile(sys.argv[1])
assert tenon.__file__.startswith(sys.prefix) and model(numpy.ones((1, 3, 64, 64), "f")).shape == (1, 10)
"""

FRAMEWORKS = {
    "onnxruntime": "import onnxruntime; onnxruntime.InferenceSession(sys.argv[1])",
    "torch": "import torch; assert torch.ones(3).sum() == 3",
    "keras": "import keras; assert keras.ops.sum(keras.ops.ones(3)) == 3",
}


def binaries(package):
    return [package / "bin/tenon", *package.glob("*.so"), *package.glob("lib/*")]


def test_it_agrees_with_onnx_runtime(installed, model):
    installed.assert_agrees_with_onnx_runtime(model, (1, 3, 64, 64))


def test_it_agrees_on_a_published_model(installed):
    installed.assert_agrees_with_onnx_runtime(data_file("onnx/mnist_cntk.onnx"), (1, 1, 28, 28))


def test_the_program_is_on_the_path_with_its_data(installed):
    assert installed.start("tenon", "--version") == tenon("--version").stdout
    assert "none.onnx" in installed.start("tenon", "inspect", "none.onnx", status=2)
    cases = ["--suite=conformance", "--filter=^test_(relu|string_concat)$"]
    printed = installed.start("tenon", "test", *cases, PYTHONPATH=sysconfig.get_path("platlib"))
    assert printed.endswith("3 passed, 0 failed, 3 skipped\n")


def test_it_simulates_nvdla(installed, model):
    installed.start("python", "-c", NVDLA, model)


def test_it_builds_hpvm_programs_where_there_is_clang(installed):
    build = ["cc", ROOT / "examples/hpvm/template/main.c", "-o", "template"]
    assert "apt-get install clang-22" in installed.start("tenon", *build, status=2)
    for options in ([], ["--target=cuda", "--emulate"]):
        run(installed.programs / "tenon", *build, *options, cwd=installed.folder)
        assert "values agree" in installed.start("./template")


def test_it_carries_the_jar_where_there_is_a_jdk(installed, model):
    if not shutil.which("javac"):
        pytest.skip("needs a JDK")
    installed.start("tenon", "compile", model, "--emit=jar", "-o", "model.jar")
    assert "input" in run("java", "-jar", installed.folder / "model.jar", "--describe")


def test_it_has_completion_and_a_manual_page(installed):
    share = installed.programs.parent / "share"
    assert (share / "man/man1/tenon.1").read_text() == tenon("manual").stdout
    assert (share / "bash-completion/completions/tenon").read_text() == tenon("completion", "bash").stdout


def test_the_program_takes_only_glibc_from_the_system(installed):
    libraries = needed_libraries(installed.package / "bin/tenon")
    assert any(name.startswith("libLLVM") for name in libraries)
    assert {path.resolve() for path in libraries.values()} == set(installed.package.resolve().glob("lib/*"))


def test_what_python_loads_needs_no_cpp_library(installed):
    needs = [needed_libraries(module).keys() - {"libgcc_s.so.1"} for module in installed.package.glob("*.so")]
    assert needs == [set()] * 4


def test_it_works_where_there_is_nothing_but_glibc(installed, model, tmp_path):
    isolated = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*isolated, "--mount-proc", "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("needs the right to make user and mount namespaces")
    shutil.copytree(installed.package, tmp_path / "tenon", copy_function=os.link)
    for library in map(Path, re.findall(r"(/\S+) \(0x", run("ldd", installed.package / "bin/tenon"))):
        if GLIBC.fullmatch(library.name):
            copy = tmp_path / library.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)
    for folder in ("proc", "tmp"):
        (tmp_path / folder).mkdir()
    shutil.copy(model, tmp_path / "model.onnx")
    inside = [*isolated, f"--root={tmp_path}", "--mount-proc", "/tenon/bin/tenon"]
    settings = {"PATH": os.environ["PATH"]}
    run(*inside, "compile", "model.onnx", "-o", "model.so", env=settings)
    run(*inside, "verify", "model.so", "--model", "model.onnx", env=settings)


def test_the_tag_asks_for_as_new_a_glibc_as_its_files_do(wheel, installed):
    promised = tuple(map(int, re.search(r"-manylinux_(\d+)_(\d+)_", wheel.name).groups()))
    versions = run("readelf", "--version-info", *binaries(installed.package))
    assert max(tuple(map(int, pair)) for pair in re.findall(r"GLIBC_(\d+)\.(\d+)", versions)) <= promised


def test_each_library_has_its_licence(installed):
    [folder] = installed.site.glob("tenon-*.dist-info/licenses/bundled")
    texts = dict(re.findall(r"(?m)^(\S+): (\S+\.txt);", (folder / "README.txt").read_text()))
    for name in [path.name for path in installed.package.glob("lib/*")] + [
        "liblld-22-dev",
        "librapidcheck-dev",
        "nanobind",
    ]:
        assert "copyright" in (folder / texts[name]).read_text(errors="replace").lower()
    assert (folder.parent / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_it_has_every_file_of_the_package(installed):
    source = ROOT / "bindings/python/tenon"
    files = [path for path in source.rglob("*.*") if "__pycache__" not in path.parts]
    assert source / "py.typed" in files
    assert not [path for path in files if not (installed.package / path.relative_to(source)).is_file()]


@pytest.mark.parametrize("is_first", [True, False], ids=["before", "after"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_it_is_imported_beside(installed, model, framework, is_first):
    own = "import tenon; tenon.compile(sys.argv[1], target='nvdla')._load()"
    first, second = (own, FRAMEWORKS[framework])[:: 1 if is_first else -1]
    script = BESIDE_A_FRAMEWORK.format(first=first, second=second)
    installed.start(
        "python", "-c", script, model, PYTHONPATH=sysconfig.get_path("platlib"), KERAS_BACKEND="jax"
    )


def test_pytorch_finds_the_back_end_by_its_entry_point(installed):
    script = """
import sys, torch
layer, batch = torch.nn.Linear(4, 3).eval(), torch.ones(2, 4)
with torch.no_grad():
    torch.testing.assert_close(torch.compile(layer, backend="tenon")(batch), layer(batch))
assert sys.modules["tenon"].__file__.startswith(sys.prefix)
"""
    installed.start("python", "-c", script, PYTHONPATH=sysconfig.get_path("platlib"))


def test_missing_debian_packages_are_named(tmp_path):
    query = tmp_path / "dpkg-query"
    query.write_text(
        '#!/bin/sh\ncase $3 in libmlir*|libgtest*|libfmt*) exit 1;; esac\necho "install ok installed"\n'
    )
    query.chmod(0o755)
    settings = outside_settings() | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    printed = run("cmake", "-S", ROOT, "-B", tmp_path / "build", "-DSKBUILD=2", status=1, env=settings)
    assert "sudo apt-get install libmlir-22-dev libfmt-dev\n" in printed


@pytest.mark.skipif(not FULL, reason="builds in a new clone, and needs a package index; FULL=1 runs it")
def test_a_git_url_installs(model, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    environment = Environment(tmp_path)
    environment.install(f"git+{ROOT.as_uri()}")
    environment.assert_agrees_with_onnx_runtime(model, (1, 3, 64, 64))
    assert environment.start("tenon", "--version") == tenon("--version").stdout
