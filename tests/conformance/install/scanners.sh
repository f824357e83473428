#!/usr/bin/env bash
# Real analysers that write SARIF, and Git LFS, under .tools/scanners.
# Needs npm, and micromamba or conda.
set -euo pipefail
source tests/conformance/install/provide.bash

tools=$PWD/.tools/scanners
programs=(trivy=0.70.0 golangci-lint=2.12.2 go-nocgo=1.26.3 git-lfs=3.7.1)
# The MCP library that this semgrep pins does not import with a newer pydantic.
python_packages=(semgrep==1.140.0 "pydantic==2.11.*" "setuptools<81")
# The formatter brings the ESLint that it supports.
node_packages=(eslint@8.57.1 @microsoft/eslint-formatter-sarif@3.1.0)

install_programs() {
  local installer=micromamba
  command -v micromamba >/dev/null || installer=conda
  "$installer" create -q -y -p "$tools/conda" --override-channels -c conda-forge "${programs[@]}"
}

# semgrep pins libraries that the product uses too, so it gets an environment of its own.
install_semgrep() {
  .venv/bin/python -m venv --without-pip "$tools/python"
  .venv/bin/python -m pip --python "$tools/python/bin/python" install --quiet --no-compile \
    "${python_packages[@]}"
}

install_eslint() {
  mkdir -p "$tools/node"
  npm install --silent --prefix "$tools/node" --no-audit --no-fund "${node_packages[@]}"
}

mkdir -p "$tools"
provide "$tools/conda" "${programs[*]}" install_programs
provide "$tools/python" "$(.venv/bin/python -V) ${python_packages[*]}" install_semgrep
provide "$tools/node" "${node_packages[*]}" install_eslint
# The tests put only these folders on PATH, and ESLint starts through node.
ln -sf "$(command -v node)" "$tools/node/node_modules/.bin/node"
