#!/bin/sh
# Prints who builds the .deb files, as Name <address>: by Debian's variables, or git's settings, or the login.
set -eu

name=${DEBFULLNAME:-$(git config user.name 2>/dev/null || id -un)}
address=${DEBEMAIL:-$(git config user.email 2>/dev/null || echo "$(id -un)@localhost")}
case $address in
  *"<"*) echo "$address" ;;
  *) echo "$name <$address>" ;;
esac
