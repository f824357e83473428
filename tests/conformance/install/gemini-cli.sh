#!/bin/sh
# The real `gemini` CLI, under .tools/gemini-cli. Runs after coding-clis.sh, which installs npm.
set -eu
GEMINI=0.72.0
prefix=$PWD/.tools/gemini-cli

if [ "$(cat "$prefix/versions" 2>/dev/null)" != "$GEMINI" ]; then
    mkdir -p "$prefix"
    # The optional packages are a terminal and a keychain, which a seat does not use.
    npm install --prefix "$prefix" --no-audit --no-fund --omit=optional "@google/gemini-cli@$GEMINI"
    echo "$GEMINI" >"$prefix/versions"
fi
# The tests put only this folder on PATH, and gemini starts through node.
ln -sf "$(command -v node)" "$prefix/node_modules/.bin/node"
