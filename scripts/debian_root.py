"""A Debian 12 root made by debootstrap, which reaches packages the way this machine does.

Each command runs in mount and process namespaces of its own, and its mounts end with it. So none is there
when the root is copied or removed, and nothing that it started lives on.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

SUITE = "bookworm"
ISOLATED = ["unshare", "--mount", "--propagation=private", "--pid", "--fork", "--kill-child"]
# $1 is the root, $2 a folder to lend as ccache's or nothing, and the rest is the command.
ENTER = """
root=$1 cache=$2
shift 2
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t tmpfs tmpfs "$root/dev/shm"
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
[ -z "$cache" ] || mount --bind "$cache" "$root/root/.cache/ccache"
exec chroot "$root" "$@"
"""
PASSED_ON = re.compile(r"(?i)(https?|no)_proxy|CMAKE_BUILD_PARALLEL_LEVEL")
APT_SETTINGS = re.compile(r"(?im)^Acquire::(?:Check-Date|Check-Valid-Until|https?::Proxy\S*) .*\n")
PIP_SETTINGS = ("index-url", "extra-index-url", "trusted-host", "proxy", "timeout", "default-timeout")
CERTIFICATES = "/etc/host-certificates.crt"


class RootError(Exception):
    pass


def output_of(*command: str) -> str:
    found = shutil.which(command[0])
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout if found else ""


def mirror_of(suite: str, variable: str) -> str:
    """That of the variable, or the one from which this machine's apt takes the suite."""
    known = output_of(
        "apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", f"Codename: {suite}"
    )
    mirrors = os.environ.get(variable, "").split() or known.split()
    if not mirrors:
        raise RootError(f"apt knows no mirror of {suite}; run `apt-get update`, or set {variable}")
    return mirrors[0].rstrip("/")


def pip_settings() -> dict[str, str]:
    """The environment's come last, and so hold."""
    listed = output_of(sys.executable, "-m", "pip", "config", "list")
    settings = re.findall(r"(?m)^(global|install|:env:)\.([\w-]+)='(.*)'$", listed)
    ordered = sorted(settings, key=lambda setting: setting[0] == ":env:")
    return {name: value.replace("\\n", " ").strip() for _, name, value in ordered}


def remove(folder: Path) -> None:
    """Refuses if a mount could lead out of it."""
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), line.split()[4])
        if Path(point).is_relative_to(folder.resolve()):
            raise RootError(f"{point} is mounted, so {folder} was not removed")
    shutil.rmtree(folder)


@dataclass
class Root:
    folder: Path
    settings: dict[str, str] = field(default_factory=dict)
    ccache: Path | None = None

    @classmethod
    def bootstrap(cls, folder: Path) -> "Root":
        command = ["debootstrap", "--variant=minbase", SUITE, str(folder), mirror_of(SUITE, "DEBIAN_MIRROR")]
        finished = subprocess.run([*ISOLATED, *command], capture_output=True, text=True, check=False)
        if finished.returncode != 0:
            raise RootError(f"debootstrap failed:\n{finished.stdout[-2000:]}{finished.stderr}")
        root = cls(folder)
        root.take_network_settings()
        root.write("/etc/dpkg/dpkg.cfg.d/throwaway", "force-unsafe-io\n")
        for name in ("work", "root/.cache/ccache"):
            (folder / name).mkdir(parents=True)
        return root

    def take_network_settings(self) -> None:
        self.settings = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}
        pip = pip_settings()
        self.settings |= {
            f"PIP_{name.upper().replace('-', '_')}": pip[name] for name in PIP_SETTINGS if name in pip
        }
        apt = "".join(APT_SETTINGS.findall(output_of("apt-config", "dump")))
        if (certificates := Path(pip.get("cert", "/etc/ssl/certs/ca-certificates.crt"))).is_file():
            shutil.copy(certificates, self.path(CERTIFICATES))
            self.settings["PIP_CERT"] = CERTIFICATES
            apt += f'Acquire::https::CaInfo "{CERTIFICATES}";\n'
        self.write("/etc/apt/apt.conf.d/90host", apt)
        shutil.copy("/etc/hosts", self.path("/etc/hosts"))

    def copy(self, folder: Path) -> "Root":
        subprocess.run(["cp", "--archive", "--reflink=auto", self.folder, folder], check=True)
        return Root(folder, dict(self.settings))

    def add_security_suite(self, unless_beside_main: bool = False) -> None:
        """Debian's installer and its images have it, but debootstrap leaves it out."""
        mirror = mirror_of(f"{SUITE}-security", "DEBIAN_SECURITY_MIRROR")
        if not unless_beside_main or mirror != mirror_of(SUITE, "DEBIAN_MIRROR") + "-security":
            self.write("/etc/apt/sources.list.d/security.list", f"deb {mirror} {SUITE}-security main\n")

    def lend_ccache(self, folder: Path) -> None:
        self.ccache = folder.resolve()
        # With its own limit, the root's ccache would trim a larger cache.
        self.settings["CCACHE_MAXSIZE"] = "0"
        # It hashes these.
        self.settings |= {
            name: value for name, value in os.environ.items() if name.startswith(("LANG", "LC_"))
        }

    def path(self, name: str) -> Path:
        """A relative name is in /work, where the commands start."""
        return self.folder / Path("/work", name).relative_to("/")

    def write(self, name: str, text: str) -> None:
        self.path(name).write_text(text)

    def run(self, *command: str, shown: bool = False) -> str:
        """Requires success. Returns what was printed, unless it is shown."""
        usual = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
        settings = [f"{name}={value}" for name, value in (usual | self.settings).items()]
        enter = ["sh", "-ec", ENTER, "sh", str(self.folder), str(self.ccache or "")]
        print("  $", *command, flush=True)
        finished = subprocess.run(
            [*ISOLATED, *enter, "/usr/bin/env", "--ignore-environment", "--chdir=/work", *settings, *command],
            stdin=subprocess.DEVNULL,
            stdout=None if shown else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        printed = finished.stdout or ""
        if finished.returncode != 0:
            raise RootError(f"{printed[-4000:]}`{' '.join(command)}` exited with {finished.returncode}")
        return printed

    def install(self, *packages: str) -> None:
        self.run("apt-get", "update")
        quietly = ["env", "DEBIAN_FRONTEND=noninteractive"]
        self.run(*quietly, "apt-get", "install", "--yes", "--no-install-recommends", *packages)

    def packages(self) -> set[str]:
        return set(self.run("dpkg-query", "--show", "--showformat=${Package} ").split())
