#!/usr/bin/env bash
# Installs promptfoo, and the Node that it needs, under .live/promptfoo.
set -euo pipefail
folder="$(cd "$(dirname "$0")/.." && pwd)/.live/promptfoo"
mkdir -p "$folder"
[ -x "$folder/node/bin/node" ] || micromamba create -y -q -p "$folder/node" -c conda-forge nodejs=24
[ -x "$folder/node_modules/.bin/promptfoo" ] || PATH="$folder/node/bin:$PATH" \
  npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund promptfoo@0.126.0
