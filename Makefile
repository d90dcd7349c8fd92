PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version $(PYTHON_VERSION) --no-header --no-annotate

# NumPy and SciPy each bring a BLAS, whose idle threads would otherwise spin against the other's.
export OPENBLAS_THREAD_TIMEOUT := 14

.PHONY: install demo test test-slow test-lifecycle test-browser test-kserve test-cluster test-crash test-fuzz test-soak lint bench lock

install: .venv/installed

.venv/installed: requirements/dev.txt pyproject.toml .python-version
	@$(PYTHON) --version | grep -qF ' $(PYTHON_VERSION).' || { echo "pricefit needs Python $(PYTHON_VERSION). Install it, or name it: make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements/dev.txt -e .
	touch $@

demo: install
	$(BIN)/pricefit demo

test: install
	$(BIN)/pytest -m "not lifecycle and not slow"

test-slow: install
	$(BIN)/pytest -m "slow and not lifecycle"

test-lifecycle: install
	$(BIN)/pytest -m lifecycle

test-browser: install
	$(BIN)/pytest tests/browser

CATALOGUE_TESTS := tests/store $(addprefix tests/api/routes/test_,datasets.py idempotency.py jobs.py models.py)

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

# kserve's pins of protobuf and psutil clash with the service's. It declares only older Pythons, but its client works.
.venv-kserve/installed: requirements/kserve.txt .python-version
	$(PYTHON) -m venv --clear .venv-kserve
	.venv-kserve/bin/python -m pip install --quiet --no-deps --ignore-requires-python -r $<
	touch $@

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS := predict restart latency upload training files features valuation interfaces scale

# An ordinary install has its bytecode compiled, as the peers do. An editable one may not.
bench: install
	$(BIN)/python -m compileall -q service
	$(foreach name,$(BENCHMARKS),$(BIN)/python -m benchmarks.$(name) &&) true
	$(if $(TABLES),$(BIN)/python -m benchmarks.accuracy $(TABLES))

lock: install
	$(COMPILE) --extra postgres --group dev -o requirements/dev.txt
	$(COMPILE) --constraint requirements/dev.txt --extra postgres -o requirements/cpu.txt
	$(COMPILE) --constraint requirements/dev.txt --extra postgres --extra gpu -o requirements/gpu.txt
	echo kserve | $(subst pyproject.toml,-,$(COMPILE)) -o requirements/kserve.txt
