"""Copy into a wheel each shared library that the program needs, other than glibc's, and the licence texts."""

import argparse
import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

GLIBC = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|pthread|rt|resolv|util|anl))\.so\.\d+")
# glibc itself loads this to end a thread, and every manylinux system has it.
UNWINDER = "libgcc_s.so.1"
COMMON_LICENCES = Path("/usr/share/common-licenses")


def output_of(*command: str) -> str:
    """Empty if the program is absent."""
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def needed_libraries(file: Path) -> dict[str, Path]:
    """By the names under which they are loaded, with those that they need in turn."""
    listing = output_of("ldd", str(file))
    if "libc.so" not in listing or "not found" in listing:
        sys.exit(f"ldd does not find the libraries of {file}:\n{listing}")
    found = re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.MULTILINE)
    return {name: Path(path) for name, path in found if not GLIBC.fullmatch(Path(name).name)}


def debian_package_of(library: Path) -> str | None:
    real = str(library.resolve())
    # dpkg knows some files of /usr/lib by their old place in /lib.
    owners = output_of("dpkg-query", "--search", real, real.removeprefix("/usr"))
    return owners.partition(":")[0] or None


def copy_licence(package: str | None, folder: Path) -> str:
    """Returns a line that says where the library's licence and source are."""
    text = Path(f"/usr/share/doc/{package}/copyright")
    if not package or not text.is_file():
        return "NO LICENCE TEXT was found; add it before passing this wheel on"
    shutil.copyfile(text, folder / f"{package}.txt")
    for name in re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", text.read_text(errors="replace")):
        if (COMMON_LICENCES / name).is_file():
            shutil.copyfile(COMMON_LICENCES / name, folder / name)
    source = output_of("dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}\n", package)
    return f"{package}.txt; `apt-get source {source.splitlines()[0]}` gives the source"


def copy_nanobind_licences(folder: Path) -> str:
    """It compiles in Tessil's robin-map, whose licence is the comment at the top of its header."""
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    robin_map = files["robin_map.h"].read_text().partition("*/")[0]
    (folder / "nanobind.txt").write_text(f"{files['LICENSE'].read_text()}\nrobin-map:\n{robin_map}*/\n")
    return f"nanobind.txt; version {importlib.metadata.version('nanobind')} from PyPI"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="in its build folder")
    parser.add_argument("--package", type=Path, required=True, help="the wheel's folder `tenon`")
    parser.add_argument("--licences", type=Path, required=True, help="the folder to make for the texts")
    parser.add_argument(
        "--compiled-in", nargs="*", default=[], help="Debian packages of headers and archives"
    )
    arguments = parser.parse_args()

    # What Python loads must not bring a library that PyTorch or another package has a newer version of.
    for module in arguments.package.glob("*.so"):
        if needed := needed_libraries(module).keys() - {UNWINDER}:
            sys.exit(f"{module.name} needs {', '.join(needed)}; link those statically")

    libraries = needed_libraries(arguments.program)
    (arguments.package / "lib").mkdir(exist_ok=True)
    for name, path in libraries.items():
        shutil.copyfile(path, arguments.package / "lib" / name)

    folder = arguments.licences
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["Shared libraries in tenon/lib, unchanged but for their search paths:"]
    lines += [f"{name}: {copy_licence(debian_package_of(path), folder)}" for name, path in libraries.items()]
    lines += ["", "Headers and static libraries that Tenon was compiled with:"]
    lines += [f"{package}: {copy_licence(package, folder)}" for package in arguments.compiled_in]
    lines += [f"nanobind: {copy_nanobind_licences(folder)}"]
    (folder / "README.txt").write_text("\n".join(lines) + "\n")
    for line in lines:
        if "NO LICENCE" in line:
            print(f"warning: {line}", file=sys.stderr)


if __name__ == "__main__":
    main()
