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
[ "$(id -u)" -eq 0 ] || as_root="sudo"
echo "Installing:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
