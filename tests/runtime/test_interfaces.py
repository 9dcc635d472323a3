"""The C interfaces are the lists in interfaces/: what the headers declare, and the libraries export."""

import re
import subprocess

import pytest
from declarations import INTERFACES, describe, listed
from exports import LIBRARIES, assert_exports, exported, functions_of
from harness import BUILD


@pytest.mark.parametrize("interface", INTERFACES)
def test_the_headers_declare_what_is_listed(interface):
    declared = describe(interface)
    assert not set(listed(interface)) - set(declared), "this breaks programs; see docs/compatibility.md"
    assert declared == listed(interface), "record what is new with `python3 tests/runtime/declarations.py`"


@pytest.mark.parametrize("soname", LIBRARIES)
def test_a_library_exports_what_is_listed(soname):
    if soname == "libtenon_jni.so" and not (BUILD / "share/java/tenon.jar").exists():
        pytest.skip("needs the Java library")
    assert_exports(BUILD / "lib" / soname)


@pytest.mark.parametrize("name", ["static", "control"])
def test_an_artefact_exports_what_is_listed(artefact_of, name):
    macros = re.findall(r'_SYMBOL: "(\w+)"', "\n".join(listed("artefact")))
    assert exported(artefact_of(name), "--dynamic") == set(macros) != set()


def test_a_plugin_needs_nothing_of_the_runtime():
    plugin = BUILD / "lib/libdense.so"
    assert exported(plugin, "--dynamic") == {"tenon_plugin_entry"}
    assert "tenon" not in subprocess.check_output(["nm", "--dynamic", "--undefined-only", plugin], text=True)


def test_the_static_runtime_keeps_to_its_prefix():
    symbols = exported(BUILD / "lib/libTenonRuntime.a")
    assert LIBRARIES["libtenon_runtime.so.0"] <= symbols
    assert not {symbol for symbol in symbols if not symbol.startswith("tenon_")}


def test_hpvms_runtime_defines_what_is_listed():
    # The compiler replaces the calls of hpvm.h, and only its own code calls what starts with "tenon".
    called = {name for name in functions_of("hpvm") if not re.match(r"__hpvm__|llvm_hpvm_.*_mem$", name)}
    symbols = exported(BUILD / "lib/libtenon-hpvm.a")
    assert {name for name in symbols if not name.startswith(("tenon", "_Z", "DW.", "__clang"))} == called
