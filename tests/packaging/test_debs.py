"""What the .deb files hold and declare. `make check-fresh` installs them."""

import re
import shutil

import pytest
from environment import run
from harness import FULL, ROOT

pytestmark = [
    pytest.mark.skipif(not FULL, reason="builds in a folder of its own; FULL=1 runs it"),
    pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev"),
]


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("the debs")
    run("make", "-C", ROOT, "deb", "SETUP=no", "COMPRESSION=gzip", f"DIST={folder}")
    return {path.name.partition("_")[0]: path for path in folder.iterdir()}


@pytest.fixture(scope="module")
def usr(debs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    for deb in debs.values():
        run("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


def needs(deb):
    return {part.split()[0] for part in run("dpkg-deb", "--field", deb, "Depends").split(",")}


def test_only_the_compiler_needs_llvm(debs):
    assert needs(debs["libtenon-runtime0"]) == {"libc6"}
    assert needs(debs["libtenon-dev"]) == {"libtenon-runtime0"}
    assert {"libllvm22", "libmlir-22", "libtenon-dev"} <= needs(debs["tenon"])


def test_programs_that_link_the_runtime_get_their_dependency(debs):
    shlibs = run("dpkg-deb", "--info", debs["libtenon-runtime0"], "shlibs")
    assert shlibs.startswith("libtenon_runtime 0 libtenon-runtime0 (>= ")


def test_no_file_is_in_two_packages(debs):
    listings = "".join(run("dpkg-deb", "--contents", deb) for deb in debs.values())
    files = re.findall(r"(?m)^[-l]\S+ root/root .* \./(\S+)", listings)
    assert "usr/bin/tenon" in files
    assert len(files) == len(set(files))


def test_the_program_finds_the_multiarch_folder(usr, tmp_path):
    assert list(usr.glob("lib/*-linux-gnu/libtenon-hpvm.a"))
    source = ROOT / "examples/hpvm/template/main.c"
    run(usr / "bin/tenon", "cc", source, "--target=cuda", "--emulate", cwd=tmp_path)
    assert "values agree" in run(tmp_path / "a.out")


def test_the_copyright_files_have_what_is_linked_statically(usr):
    for package, parts in {
        "tenon": ["liblld-22-dev", "libhdf5-dev", "libaec-dev", "libcli11-dev"],
        "libtenon-runtime0": ["libstdc++-12-dev", "libflatbuffers-dev", "libfmt-dev"],
        "libtenon-dev": ["libprotozero-dev", "nlohmann-json3-dev"],
    }.items():
        text = (usr / "share/doc" / package / "copyright").read_text()
        named = ", ".join(re.findall(r"(?m)^Compiled with .* libraries of (.*)\.$", text)).split(", ")
        assert set(parts) <= set(named)
        assert ("liblld-22-dev" in named) == (package == "tenon")


@pytest.mark.skipif(not shutil.which("lintian"), reason="needs lintian")
def test_lintian_has_no_error_or_warning(debs):
    # The builder's address may be a local one, and the packages are not for Debian's archive.
    ignored = "bogus-mail-host,initial-upload-closes-no-bugs"
    run(
        "lintian",
        "--allow-root",
        "--fail-on=error,warning",
        f"--suppress-tags={ignored}",
        *debs.values(),
    )
