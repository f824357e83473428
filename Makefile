PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test stress differential lint conformance bench faults mutants docs lock

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	@$(BIN)/python examples/demo.py $(if $(REPO),"$(REPO)")

test: .venv/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal --quiet --examples 10 --tmpfs

stress: .venv/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal --quiet -m "(stress or hypothesis) and not conformance"

differential: .venv/.installed-dev
	$(BIN)/python -m tests.differential

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: .venv/.installed-dev
	set -e; for script in tests/conformance/install/*.sh; do bash $$script; done
	$(BIN)/python -m pytest --quiet -m "conformance$(if $(ALL),, and not stress)" tests/conformance

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks

faults: .venv/.installed-dev
	$(BIN)/python -m tests.faults

mutants: .venv/.installed-dev
	$(BIN)/python -m tests.mutation

docs: install
	$(BIN)/python -m docs.generate

lock:
	.github/action/lock.sh
