#!/bin/sh
# Installs the Debian packages named in the given lists, if any are missing.
set -eu

missing=""
for package in $(sed 's/#.*//' "$@"); do
  if ! dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'install ok installed'; then
    missing="$missing $package"
  fi
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "This is not a Debian system. Install the equivalents of:$missing" >&2
  echo "and then run make with SETUP=no." >&2
  exit 2
fi

as_root=""
if [ "$(id -u)" -ne 0 ]; then
  as_root="sudo"
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run" >&2
    echo "  apt-get update && apt-get install --no-install-recommends$missing" >&2
    exit 2
  fi
fi

echo "Installing:$missing"
$as_root apt-get update -qq

# Debian 12 has LLVM 22 in its security suite, which a root from debootstrap lacks. It is used for this once, from
# beside the main mirror, and the system's sources stay as they are.
mirror_of() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $1" | head -n 1
}
set --
mirror=$(mirror_of bookworm)
if [ -n "$mirror" ] && [ -z "$(mirror_of bookworm-security)" ] && ! apt-cache madison clang-22 | grep -q .; then
  sources=$(mktemp -d)
  trap 'rm -r "$sources"' EXIT
  find /etc/apt/sources.list.d -mindepth 1 -maxdepth 1 -exec ln -s {} "$sources" ';'
  echo "deb ${mirror%/}-security bookworm-security main" | tee "$sources/tenon-security.list" |
    sed "s/^/apt's sources lack Debian's security suite, so this also uses: /"
  set -- -o "Dir::Etc::SourceParts=$sources"
  $as_root apt-get "$@" update -qq || {
    echo "Add the suite bookworm-security to apt's sources, and try again." >&2
    exit 2
  }
fi

# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get "$@" install -qq -y --no-install-recommends $missing >/dev/null
