"""Make the staged files of one .deb follow Debian's policy, where `cmake --install` has other habits."""

import argparse
import email.utils
import gzip
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The system's own interface, which is linked dynamically or is the compiler's.
NOT_COMPILED_IN = ("libc6", "linux-libc-dev", "libclang-common")
COPYRIGHT = """Tenon
Copyright: its contributors
License: Apache-2.0
On Debian systems, the licence is in /usr/share/common-licenses/Apache-2.0.
"""


def output_of(*command: str | Path, check: bool = True) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=check).stdout


def compiled_in(build: Path, targets: list[str]) -> list[str]:
    """The Debian packages whose headers and archives went into the targets, by Ninja's records."""
    ninja: list[str | Path] = ["ninja", "-C", build, "-t"]
    inputs = output_of(*ninja, "inputs", *targets).splitlines()
    headers = output_of(*ninja, "deps", *(name for name in inputs if name.endswith((".o", ".pch"))))
    names = {line.strip() for line in headers.splitlines() if line.startswith(" ")}
    names |= {name for name in inputs if name.endswith(".a")}
    files = [path for name in names if (path := (build / name).resolve()).is_relative_to("/usr")]
    owners = output_of("dpkg-query", "--search", *files, check=False).splitlines()
    packages = {line.partition(":")[0] for line in owners}
    return sorted(package for package in packages if not package.startswith(NOT_COMPILED_IN))


def copyright_text(packages: list[str]) -> str:
    by_source: dict[str, list[str]] = {}
    for package in packages:
        source = output_of(
            "dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}\n", package
        )
        by_source.setdefault(source.splitlines()[0], []).append(package)
    text = COPYRIGHT
    for source, names in by_source.items():
        terms = Path(f"/usr/share/doc/{names[0]}/copyright").read_text(errors="replace")
        text += f"\n{'=' * 79}\nCompiled with the headers or static libraries of {', '.join(names)}.\n"
        text += f"`apt-get source {source}` gives the source.\nIts terms:\n\n{terms}"
    return text


def changelog(version: str, maintainer: str) -> str:
    moment = os.environ.get("SOURCE_DATE_EPOCH")
    date = email.utils.formatdate(int(moment) if moment else None, localtime=True)
    entry = f"  * Built from the sources of Tenon {version.rpartition('-')[0]}."
    return f"tenon ({version}) stable; urgency=medium\n\n{entry}\n\n -- {maintainer}  {date}\n"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), mtime=0) if path.suffix == ".gz" else text.encode())


def rearrange(share: Path) -> None:
    for page in list(share.glob("man/man1/*.1")):
        write(page.with_name(f"{page.name}.gz"), page.read_text())
        page.unlink()
    # Debian's zsh reads site-functions only under /usr/local.
    if (functions := share / "zsh/site-functions").exists():
        functions.rename(share / "zsh/vendor-completions")
    # `copyright` takes its place.
    if (licence := share / "doc/tenon/LICENSE").exists():
        licence.unlink()
        licence.parent.rmdir()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="the staged /usr")
    parser.add_argument("--build", type=Path, required=True)
    for option in ("--package", "--version", "--maintainer"):
        parser.add_argument(option, required=True)
    parser.add_argument("targets", nargs="+", help="the CMake targets in the package")
    given = parser.parse_args()

    share = given.prefix / "share"
    rearrange(share)
    documents = share / "doc" / given.package
    write(documents / "copyright", copyright_text(compiled_in(given.build, given.targets)))
    write(documents / "changelog.Debian.gz", changelog(given.version, given.maintainer))
    if (overrides := ROOT / f"cmake/debian/{given.package}.lintian-overrides").exists():
        write(share / "lintian/overrides" / given.package, overrides.read_text())


if __name__ == "__main__":
    main()
