#!/usr/bin/env bash
# A Gitea server under .tools/gitea. Needs micromamba or conda.
set -euo pipefail
source "$(dirname "$0")/provide.bash"
GITEA=1.25.5
prefix=$PWD/.tools/gitea

command -v micromamba >/dev/null && installer=micromamba || installer=conda
provide "$prefix" "$GITEA" $installer create --yes --quiet --prefix "$prefix" --override-channels \
  --channel conda-forge "gitea=$GITEA"
