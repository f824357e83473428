#!/usr/bin/env bash
# What the tests of the GitHub Action need: act, three linters, GitHub's published API descriptions
# and the action's wheels. Needs npm, and micromamba or conda.
set -euo pipefail
source tests/conformance/install/provide.bash

tools=.tools/github
descriptions=.tools/github-descriptions
wheels=.tools/github-wheels
locks=(.github/action/requirements.txt .github/action/uv.txt)
programs=(act=0.2.87 actionlint=1.7.12 shellcheck=0.11.0)
openapi=24.0.0 webhooks=7.6.1 graphql=16.0.0

need() {
  command -v "$1" >/dev/null || {
    echo "$0 needs $2 on PATH." >&2
    exit 1
  }
}

install_programs() {
  local installer=micromamba
  command -v micromamba >/dev/null || installer=conda
  need "$installer" "micromamba or conda"
  "$installer" create -q -y -p "$PWD/$tools" --override-channels -c conda-forge "${programs[@]}"
}

unpack() {
  local archive
  archive=$(cd "$descriptions" && npm pack --silent "$1")
  tar -xzOf "$descriptions/$archive" "package/$2" >"$descriptions/$3"
  rm "$descriptions/$archive"
}

fetch_descriptions() {
  need npm npm
  mkdir -p "$descriptions"
  unpack "@octokit/openapi@$openapi" generated/api.github.com.json openapi.json
  unpack "@octokit/webhooks-examples@$webhooks" api.github.com/index.json webhooks.json
  unpack "@octokit/graphql-schema@$graphql" schema.graphql schema.graphql
}

# act runs with no network, so the action installs from this folder.
fetch_wheels() {
  .venv/bin/python -m pip download --quiet --require-hashes --only-binary :all: \
    --dest "$wheels" "${locks[@]/#/-r}"
}

need unshare "unshare (util-linux)"
if ! PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null; then
  apt-get update -qq && apt-get install -qq -y iproute2
fi

.venv/bin/python -m pip install --quiet \
  zizmor==1.33.1 check-jsonschema==0.40.0 openapi-schema-validator==0.9.0
provide "$tools" "${programs[*]}" install_programs
provide "$descriptions" "$openapi $webhooks $graphql" fetch_descriptions
provide "$wheels" "$(.venv/bin/python -V) $(cat "${locks[@]}" | cksum)" fetch_wheels
