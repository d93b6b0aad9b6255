PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest

.PHONY: run test test-slow test-lowest lint docs benchmarks install spark docs-tools

ARGS ?= --task mortality --protocol alarm --repeats 1

run: install  ## One report from synthetic data, or as ARGS say: make run ARGS="--source DIR"
	$(BIN)/earlyward run $(ARGS)

test: install
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadscope

# Three workers on two cores, since these tests often wait for a server.
test-slow: spark docs-tools  ## Needs Chromium, PostgreSQL and Java
	$(BIN)/pytest -m slow --numprocesses 3 --dist loadscope --no-loadscope-reorder

# It borrows torch, pytest and the indirect dependencies from .venv, which saves minutes.
test-lowest: install  ## A few tests, with the lowest version that we allow of each dependency
	$(BIN)/python -m venv --without-pip $(LOWEST)
	$(BIN)/python -c 'import site; print(*site.getsitepackages(), sep="\n")' \
		> "$$($(LOWEST)/bin/python -c 'import site; print(site.getsitepackages()[0])')/borrowed.pth"
	$(BIN)/python tests/floors.py > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m pip install --quiet --no-compile --no-warn-conflicts \
		--only-binary :all: --requirement $(LOWEST)/floors.txt
	NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/python -m pytest \
		tests/test_stored_formats.py tests/test_dependencies.py tests/pipeline/test_share.py \
		tests/pipeline/test_trust.py -k "every_module or every_family or test_share or only_trusted"

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: docs-tools  ## The manual as a site that works offline. A broken link fails the build.
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site
	@echo "Open site/index.html in a browser."

benchmarks: spark  ## The manual's figures. docs/results.md says what DATA, SMALL and FULL are.
	@test -d "$(DATA)" -a -d "$(SMALL)" -a -d "$(FULL)" || { echo "Name DATA, SMALL and FULL"; exit 1; }
	for part in thesis aki cohort sieve; do $(BIN)/python benchmarks/extraction.py $$part "$(FULL)" || exit; done
	$(BIN)/python benchmarks/extraction.py eicu "$(DATA)/eicu-demo"
	$(BIN)/python benchmarks/cluster.py "$(SMALL)"
	for part in speed cores noisy; do $(BIN)/python benchmarks/training.py $$part || exit; done
	for part in certified rare length; do $(BIN)/python benchmarks/stopping.py $$part || exit; done
	for name in ItalyPowerDemand GunPoint ACSF1; do \
		$(BIN)/python benchmarks/stopping.py ucr "$(DATA)/ucr/$$name" || exit; done
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/python benchmarks/calchas.py --departures --physionet "$(DATA)/physionet-2012"
	for hours in 48 10; do \
		$(BIN)/python benchmarks/challenge.py "$(DATA)/physionet-2012" --hours $$hours || exit; done
	$(BIN)/python benchmarks/blend.py "$(DATA)/physionet-2012"
	$(BIN)/python benchmarks/rerun.py
	$(BIN)/python benchmarks/waiting.py
	for part in lstm sites; do \
		$(BIN)/python benchmarks/alarm.py $$part "$(DATA)/physionet-2019" || exit; done
	$(BIN)/python benchmarks/scale.py size "$(DATA)/physionet-2019"
	$(BIN)/python benchmarks/finetuning.py "$(DATA)/physionet-2019"
	for part in kills drift speed; do \
		$(BIN)/python benchmarks/trial.py $$part "$(DATA)/physionet-2019" || exit; done
	$(BIN)/earlyward reproduce earliest --data "$(DATA)/ucr/ItalyPowerDemand"
	$(BIN)/earlyward reproduce calchas
	$(BIN)/python benchmarks/faults.py $(if $(SMALL_DISK),--small-disk "$(SMALL_DISK)")

spark: install
	$(BIN)/pip install --quiet --constraint constraints.txt pyspark

docs-tools: install
	$(BIN)/pip install --quiet --constraint constraints.txt furo myst-parser sphinx

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Earlyward needs Python 3.11 or later. Name one: make PYTHON=python3.12 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q pipelines earliest_model calchas_model
	touch $@
