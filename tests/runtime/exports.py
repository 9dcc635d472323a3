"""The symbols that each shared library may export."""

import subprocess
from pathlib import Path

from declarations import listed


def functions_of(interface: str) -> set[str]:
    return {line.split()[1].rstrip(":") for line in listed(interface) if line.startswith("function ")}


LIBRARIES = {
    "libtenon_runtime.so.0": functions_of("runtime") | functions_of("plugin") - {"tenon_plugin_entry"},
    "libtenon_cuda.so": {"tenon_cuda_backend"},
    "libtenon_nvdla.so": {"tenon_nvdla_simulator"},
    "libtenon_emulator.so": set(listed("emulator")),
    "libtenon_jni.so": {"JNI_OnLoad"},
}
"""By SONAME."""


def exported(path: Path, *options: str) -> set[str]:
    lines = subprocess.check_output(["nm", "--extern-only", "--defined-only", *options, path], text=True)
    return {words[2] for words in map(str.split, lines.splitlines()) if len(words) == 3}


def assert_exports(library: Path) -> None:
    assert exported(library, "--dynamic") == LIBRARIES[library.name]
    assert f"soname: [{library.name}]" in subprocess.check_output(
        ["readelf", "--dynamic", library], text=True
    )
