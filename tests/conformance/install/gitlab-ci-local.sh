#!/bin/sh
# gitlab-ci-local under .tools/gitlab, with the Node and the rsync that it needs.
set -eu
NODE=22
VERSION=4.75.1
prefix=$PWD/.tools/gitlab

if [ "$(cat "$prefix/versions" 2>/dev/null)" != "$NODE $VERSION" ]; then
    mkdir -p "$prefix"
    command -v micromamba >/dev/null && installer=micromamba || installer=conda
    $installer create --yes --quiet --prefix "$prefix/node" --channel conda-forge "nodejs=$NODE" rsync
    PATH=$prefix/node/bin:$PATH npm install --prefix "$prefix" --no-audit --no-fund --ignore-scripts \
        "gitlab-ci-local@$VERSION"
    echo "$NODE $VERSION" >"$prefix/versions"
fi
