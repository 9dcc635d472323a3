"""An installation works when it has been moved, with no source or build tree to lean on."""

import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from harness import BUILD, ROOT, TENON, assert_agree, tenon

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(App C)
find_package(Tenon 0.1 REQUIRED)
foreach(kind runtime runtime_static)
  add_executable(with_${kind} run_model.c)
  target_link_libraries(with_${kind} PRIVATE Tenon::${kind})
endforeach()
"""


def run(*command, status=0, **options):
    finished = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout + finished.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (BUILD / "cmake_install.cmake").exists():
        pytest.skip("needs the build tree that the program came from")
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_suites_run_from_it(prefix, tmp_path):
    (tmp_path / "tenon").symlink_to(prefix / "bin/tenon")
    alone = {"cwd": tmp_path, "env": {"TENON_PYTHON": sys.executable}}
    conformance = ["./tenon", "test", "--suite=conformance", "--filter=^test_(relu|string_concat)$"]
    assert run(*conformance, **alone).endswith("3 passed, 0 failed, 3 skipped\n")
    for suite in ("numerical", "models"):
        assert "1 passed" in run("./tenon", "test", "--suite", suite, "--shard=1/100000", **alone)

    data = prefix / "share/tenon/known_failures.txt"
    hidden = data.rename(tmp_path / data.name)
    assert f"{data} is missing" in run(*conformance, status=2, **alone)
    hidden.rename(data)


def test_the_c_example_builds_against_it(prefix, tmp_path, artefact, image, expected):
    assert not [path for path in prefix.rglob("*.cmake") if f"{ROOT}/" in path.read_text()]
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "run_model.c").write_text((ROOT / "examples/run_model.c").read_text())
    run("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    image.tofile(tmp_path / "image.raw")
    for kind in ("runtime", "runtime_static"):
        run(f"out/with_{kind}", artefact, "image.raw", f"{kind}.raw", cwd=tmp_path)
        assert_agree(np.fromfile(tmp_path / f"{kind}.raw", np.float32).reshape(expected.shape), expected)


def test_hpvm_programs_build_with_it(prefix, tmp_path):
    project = shutil.copytree(ROOT / "examples/hpvm/template", tmp_path / "my project")
    run(prefix / "bin/tenon", "cc", "main.c", "--target=cuda", "--emulate", cwd=project)
    assert "values agree" in run(project / "a.out")

    (project / "headers").mkdir()
    (project / "headers/count.h").write_text("#define WANTED (FACTOR * 10)\n")
    source = project / "main.c"
    source.write_text('#include "count.h"\n' + source.read_text().replace("COUNT = 1000", "COUNT = WANTED"))
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write("target_include_directories(template PRIVATE headers)\n")
        lists.write("target_compile_definitions(template PRIVATE FACTOR=7)\n")
    run("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project)
    run("cmake", "--build", "out", cwd=project)
    assert " 70 values agree" in run(project / "out/template")
    (project / "headers/count.h").write_text("#define WANTED (FACTOR * 20)\n")
    run("cmake", "--build", "out", cwd=project)
    assert " 140 values agree" in run(project / "out/template")


def flags_of(prefix, *words):
    if not shutil.which("pkg-config"):
        pytest.skip("needs pkg-config")
    [folder] = prefix.rglob("pkgconfig")
    return shlex.split(run("pkg-config", *words, env={**os.environ, "PKG_CONFIG_LIBDIR": str(folder)}))


@pytest.mark.parametrize("kind", ["dynamic", "static"])
def test_pkg_config_builds_the_c_example(prefix, tmp_path, artefact, image, expected, kind):
    flags = flags_of(prefix, "--cflags", "--libs", *(["--static"] if kind == "static" else []), "tenon")
    run("cc", ROOT / "examples/run_model.c", f"-Wl,-B{kind}", *flags, "-Wl,-Bdynamic", cwd=tmp_path)
    image.tofile(tmp_path / "image.raw")
    settings = {"LD_LIBRARY_PATH": str(prefix / "lib")} if kind == "dynamic" else {}
    run("./a.out", artefact, "image.raw", "output.raw", cwd=tmp_path, env=settings)
    assert_agree(np.fromfile(tmp_path / "output.raw", np.float32).reshape(expected.shape), expected)
    assert flags_of(prefix, "--modversion", "tenon") == tenon("--version").stdout.split()[1:]


def test_pkg_config_links_all_of_the_test_kit(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text("#include <tenon/testing/tolerance.hpp>\nint main() {}\n")
    flags = flags_of(prefix, "--cflags", "--libs", "tenon-testing")
    run(
        "c++", "-std=c++17", "main.cpp", "-Wl,--whole-archive", *flags, "-Wl,--no-whole-archive", cwd=tmp_path
    )
    run("./a.out", cwd=tmp_path)


def test_the_components_make_up_the_whole_and_the_runtime_needs_no_compiler(prefix, tmp_path):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()}

    parts = tmp_path / "parts"
    for component in ("runtime", "development"):
        run("cmake", "--install", BUILD, "--prefix", parts, "--component", component)
    assert not (parts / "bin").exists()
    shutil.copy(ROOT / "examples/run_model.c", tmp_path)
    configure = ["cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={parts}"]
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    run(*configure, cwd=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        PROJECT.replace("REQUIRED", "REQUIRED COMPONENTS testing compiler")
    )
    assert "no component 'compiler'" in run(*configure, status=1, cwd=tmp_path)

    for component in ("compiler", "java"):
        run("cmake", "--install", BUILD, "--prefix", parts, "--component", component)
    run(*configure, cwd=tmp_path)
    assert files(parts) == files(prefix)


def test_it_has_this_programs_completion_and_manual_page(prefix):
    for name, command in {
        "bash-completion/completions/tenon": ["completion", "bash"],
        "zsh/site-functions/_tenon": ["completion", "zsh"],
        "fish/vendor_completions.d/tenon.fish": ["completion", "fish"],
        "man/man1/tenon.1": ["manual"],
    }.items():
        assert (prefix / "share" / name).read_text() == tenon(*command).stdout


def test_no_library_is_taken_from_the_current_folder(prefix, tmp_path):
    (tmp_path / "libz.so.1").write_text("not a library")
    for folder in (TENON.parent, prefix / "bin"):
        for name in ("tenon", "tenon-opt"):
            run(folder / name, "--version", cwd=tmp_path, env={})
