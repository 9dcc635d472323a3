"""scripts/install-packages.sh, with stand-ins for Debian's programs."""

import shutil

import pytest
from environment import run
from harness import ROOT

APT_GET = """
case "$*" in
  *indextargets*bookworm-security) printf '%s' "$SECURITY" ;;
  *indextargets*) echo file:/mirror/debian/ ;;
  -o*install*) cat "${2#*=}/tenon-security.list" >sources; echo "$*" >installed ;;
  *install*) echo "$*" >installed ;;
esac
"""


@pytest.fixture
def install(tmp_path):
    if not shutil.which("apt-get"):
        pytest.skip("needs a Debian system")
    (tmp_path / "list").write_text("# A comment\npresent absent\n")
    stand_ins = {
        "dpkg-query": '[ "$3" != present ] || echo install ok installed',
        "id": 'echo "$USER_ID"',
        "apt-get": APT_GET,
        "apt-cache": "",
    }
    for name, text in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    for name in ("sed", "grep", "env", "head", "mktemp", "rm", "find", "ln", "tee", "cat"):
        (tmp_path / name).symlink_to(shutil.which(name))

    def start(status=0, **settings):
        settings = {"PATH": str(tmp_path), "USER_ID": "0"} | settings
        return run(ROOT / "scripts/install-packages.sh", "list", status=status, cwd=tmp_path, env=settings)

    return start


def test_only_what_is_missing_is_installed(install, tmp_path):
    install(SECURITY="file:/mirror/security/")
    assert (tmp_path / "installed").read_text().endswith("--no-install-recommends absent\n")
    assert not (tmp_path / "sources").exists()


def test_a_missing_security_suite_is_taken_from_beside_the_mirror(install, tmp_path):
    line = "deb file:/mirror/debian-security bookworm-security main\n"
    assert line in install()
    assert (tmp_path / "sources").read_text() == line


def test_a_user_without_sudo_is_told_the_command(install, tmp_path):
    assert "apt-get install --no-install-recommends absent\n" in install(status=2, USER_ID="1000")
    assert not (tmp_path / "installed").exists()
