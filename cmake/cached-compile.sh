#!/bin/sh
# cached-compile.sh ROOT CCACHE COMPILER ARGUMENTS...
# Compiles through ccache, in such a way that build folders in different places share their objects.
set -eu

export CCACHE_BASEDIR="$1" CCACHE_NOHASHDIR=1 CCACHE_PCH_EXTSUM=1
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
shift

case " $* " in
  *" -emit-pch "*) ;;
  *) exec "$@" ;;
esac

# A precompiled header holds absolute paths. ccache hashes HEADER.sum in its place, so that gets a hash of what
# the header was made from: the flags that are not paths, and the text of each file. Without it, ccache only misses.
previous="" flags=""
for argument; do
  case $previous in
    -o) header=$argument ;;
    -MF) rule=$argument ;;
  esac
  case $argument in
    -D*) flags="$flags $argument" ;;
    */*) ;;
    *) flags="$flags $argument" ;;
  esac
  previous=$argument
done

rm -f "$header.sum"
"$@"
if hashes=$(sed -e '1s/^[^:]*://' -e 's/\\$//' "$rule" | xargs -r sha256sum 2>/dev/null) && [ -n "$hashes" ]; then
  { echo "$flags"; echo "$hashes" | cut -d ' ' -f 1; } | sha256sum >"$header.sum"
fi
