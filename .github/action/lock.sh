#!/usr/bin/env bash
# Rewrites the action's lock files from pyproject.toml. Pins that still fit are kept, unless you
# pass --upgrade. Needs uv on PATH, or its path in UV.
set -euo pipefail
cd "$(dirname "$0")"

compile() {
  "${UV:-uv}" pip compile --quiet --universal --generate-hashes --no-header --no-annotate "$@"
}

compile ../../pyproject.toml --extra bedrock --extra gitlab --extra vertex \
  --python-version 3.11 --output-file requirements.txt "$@"
# The runner's own python3 installs uv, and may be older than the one that we run on.
echo uv | compile - --python-version 3.8 --output-file uv.txt "$@"
