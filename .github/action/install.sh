#!/usr/bin/env bash
# The action's first step: builds a private environment and gives its Python as the output `python`.
set -euo pipefail

fail() {
  echo "::error title=roundtable-bot could not be installed::$*"
  exit 1
}

source=$(cd "$GITHUB_ACTION_PATH" && pwd)
locks=$source/.github/action
# Away from the workspace, where a checked-out uv.toml or .python-version would be obeyed.
cd "$(mktemp -d "$RUNNER_TEMP/roundtable.XXXXXX")"

[ "${RUNNER_OS:-}" != Windows ] || fail "The action needs a Linux or macOS runner."
[ "${RUNNER_OS:-}-${RUNNER_ARCH:-}" != macOS-X64 ] ||
  fail "The package cryptography has no wheel for Intel macOS. Use a Linux or an Arm macOS runner."

python3 -I -c 'import pip, sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null ||
  fail "This runner has no python3 (3.8 or newer) with pip." \
    "Add actions/setup-python, with Python 3.11 or newer, before this step."

unreachable="The runner must reach PyPI, or a mirror named in PIP_INDEX_URL and UV_DEFAULT_INDEX."

PIP_ROOT_USER_ACTION=ignore python3 -I -m pip install --quiet --disable-pip-version-check \
  --require-hashes --only-binary :all: --no-compile --target uv -r "$locks/uv.txt" ||
  fail "pip could not install uv. $unreachable"

# uv passes over a python3 that belongs to a virtual environment, so show it the one behind.
PATH=$PATH:$(python3 -I -c 'import sys; print(sys.base_prefix)')/bin
# If the runner has no such Python, uv downloads one and checks it against its own hashes.
uv/bin/uv venv --quiet --no-project --python '>=3.11' venv ||
  fail "roundtable-bot needs Python 3.11 or newer. This runner has $(python3 -V), and uv could" \
    "not download a newer one. Add actions/setup-python before this step."

uv/bin/uv pip install --quiet --no-cache --python venv --require-hashes --only-binary :all: \
  --requirement "$locks/requirements.txt" ||
  fail "uv could not install the pinned dependencies. $unreachable"

if [ -n "${ROUNDTABLE_PLUGINS:-}" ]; then
  printf '%s\n' "$ROUNDTABLE_PLUGINS" >plugins.txt
  # With our own pins in the same call, a plugin that wants another version is a conflict.
  uv/bin/uv pip install --quiet --no-cache --python venv --require-hashes --only-binary :all: \
    --no-deps --requirement "$locks/requirements.txt" --requirement plugins.txt ||
    fail "uv could not install the input plugins. Write each line as" \
      "NAME==VERSION --hash=sha256:HASH, for a wheel, and leave out what the action pins."
fi

# The source is used where it lies: building it would fetch build tools that no hash covers.
packages=$(venv/bin/python -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$source" >"$packages/roundtable-bot.pth"
echo "python=$PWD/venv/bin/python" >>"$GITHUB_OUTPUT"
