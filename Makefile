PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slow lint install

run: install  ## The whole study on synthetic data, or as ARGS say: make run ARGS="--source DIR"
	$(BIN)/earlyward run $(ARGS)

test: install
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadscope

test-slow: install  ## Needs Chromium, PostgreSQL and Java
	$(BIN)/pip install --quiet --constraint constraints.txt pyspark
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Earlyward needs Python 3.11 or later. Name one: make PYTHON=python3.12 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
