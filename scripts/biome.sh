#!/bin/sh
# Installs Biome, the JavaScript linter, into .venv/biome, and Node.js first if there is none.
set -eu
. "$(dirname "$0")/packages.sh"

if ! command -v npm >/dev/null; then
    if ! command -v apt-get >/dev/null; then
        echo "The JavaScript linter needs Node.js 14.21 or later. Install it, so that npm is on PATH." >&2
        exit 3
    fi
    echo "Installing Node.js" >&2
    apt_get update || true
    apt_get install -y --no-install-recommends npm
fi
mkdir -p .venv/biome
npm install --prefix .venv/biome --no-save --no-package-lock --no-audit --no-fund --ignore-scripts @biomejs/biome@2.6.12
