#!/bin/sh
# Installs a browser that the viewer's tests drive, if there is none on PATH: Chromium, or with `firefox`, Firefox.
set -eu
. "$(dirname "$0")/packages.sh"

case "${1:-chromium}" in
firefox) package=firefox-esr other_name=firefox ;;
*) package=chromium other_name=chromium-browser ;;
esac
if command -v $package >/dev/null || command -v $other_name >/dev/null; then exit; fi
if ! command -v apt-get >/dev/null; then
    echo "The viewer's tests need $package or $other_name on PATH. Install it." >&2
    exit 3
fi
echo "Installing $package" >&2
apt_get update || true
apt_get install -y --no-install-recommends $package fonts-dejavu-core
