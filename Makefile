PYTHON ?= python3
BIN := .venv/bin
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: install demo test test-browser test-kserve test-cluster test-crash test-fuzz test-soak lint bench lock

install: .venv/installed

.venv/installed: requirements/dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements/dev.txt -e .
	touch $@

demo: install
	$(BIN)/pricefit demo

test: install
	$(BIN)/pytest

test-browser: install
	$(BIN)/pytest tests/browser

CATALOGUE_TESTS := tests/store tests/jobs/test_life.py $(addprefix tests/api/test_,datasets.py models.py retries.py)

test-cluster: install
	$(BIN)/pytest --postgres tests/cluster $(CATALOGUE_TESTS)

test-crash: install
	$(BIN)/pytest -s tests/crash

test-fuzz: install
	$(BIN)/pytest tests/fuzz

test-soak: install
	$(BIN)/pytest -s tests/soak

test-kserve: install .venv-kserve/installed
	$(BIN)/pytest tests/kserve

# kserve's pins of protobuf and psutil clash with the service's.
.venv-kserve/installed: requirements/kserve.txt
	$(PYTHON) -m venv .venv-kserve
	.venv-kserve/bin/python -m pip install --quiet --no-deps -r $<
	touch $@

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS := predict restart latency upload training files features interfaces scale

bench: install
	$(foreach name,$(BENCHMARKS),$(BIN)/python -m benchmarks.$(name) &&) true
	$(if $(TABLES),$(BIN)/python -m benchmarks.accuracy $(TABLES))

lock: install
	$(COMPILE) --extra postgres --group dev -o requirements/dev.txt
	$(COMPILE) --constraint requirements/dev.txt --extra postgres -o requirements/cpu.txt
	$(COMPILE) --constraint requirements/dev.txt --extra postgres --extra gpu -o requirements/gpu.txt
	echo kserve | $(subst pyproject.toml,-,$(COMPILE)) -o requirements/kserve.txt
