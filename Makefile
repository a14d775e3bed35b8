PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs check-docs requote conformance bench

demo: .venv/installed
	$(BIN)/tenfold demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/zensical build --clean --strict

check-docs: .venv/installed-dev
	$(BIN)/python -m tools.manual check $(PAGES)

requote: .venv/installed-dev
	$(BIN)/python -m tools.manual requote $(PAGES)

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
