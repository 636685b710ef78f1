PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint

test: .venv/dev-installed
	$(BIN)/pytest

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/dev-installed: setup.cfg constraints.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
