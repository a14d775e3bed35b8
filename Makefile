PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint conformance bench

demo: .venv/installed
	$(BIN)/tenfold demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: .venv/installed-dev
	$(BIN)/python -m benchmarks.conformance

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ROWS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
