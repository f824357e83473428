# Pushing the tag vX.Y.Z publishes that version. PyPI must list this workflow, with the
# environment `pypi`, as a trusted publisher of the project.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  test:
    name: test
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint refuses `$/`.
    permissions:
      contents: read

  build:
    name: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install uv
        run: |
          python3 -m venv "$RUNNER_TEMP/uv"
          "$RUNNER_TEMP/uv/bin/pip" install --require-hashes -r .github/action/uv.txt
      - name: Build the source archive, and the wheel from it
        run: |
          "$RUNNER_TEMP/uv/bin/uv" build --no-create-gitignore
      - name: Check that the wheel has the tag's version and works outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          wheel=$GITHUB_WORKSPACE/dist/roundtable_bot-${GITHUB_REF_NAME#v}-py3-none-any.whl
          if [ ! -f "$wheel" ]; then
            echo "::error::The tag is not the version in roundtable_bot/__init__.py."
            exit 1
          fi
          uv/bin/uv tool run twine check --strict "$GITHUB_WORKSPACE"/dist/*
          git init --quiet trial
          uv/bin/uv tool run --directory trial --from "$wheel" roundtable-bot init --github
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  publish:
    name: publish
    needs: [test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write # Trusted publishing.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2
