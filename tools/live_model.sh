#!/usr/bin/env bash
# Prepare .live/bin/llama-server and .live/MODEL.gguf, for a SmolLM chat model. Safe to run again.
set -euo pipefail

tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
model=${1:-SmolLM2-135M-Instruct}
live=$(dirname "$tools")/.live
mkdir -p "$live/bin"

if [[ ! -x $live/bin/llama-server ]]; then
  if ! server=$(command -v llama-server); then
    if ! command -v micromamba >/dev/null; then
      echo "Put llama-server (from llama.cpp) on PATH, or micromamba so it can be installed." >&2
      exit 1
    fi
    micromamba create --yes --quiet --prefix "$live/llama" \
      --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
    server=$live/llama/bin/llama-server
  fi
  ln -sf "$server" "$live/bin/llama-server"
fi

if [[ ! -f $live/$model.gguf ]]; then
  "${PYTHON:-python3}" -m venv "$live/venv"
  "$live/venv/bin/python" -m pip install --quiet -r "$tools/requirements-live.txt"
  "$live/venv/bin/python" "$tools/make_gguf.py" "$live/$model.gguf" --model "HuggingFaceTB/$model"
fi
