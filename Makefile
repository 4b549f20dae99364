PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS ?= defaults methods speed corners limits footprint scale quality choosing variants medoids hierarchies density segments quantize
# The workers start far apart in the list, so they seldom compile the same kernel at once.
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal
PEERS_AT_BEST := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

.PHONY: demo test test-all lint bench

demo: .venv/.installed
	$(BIN)/centroidal cluster examples/penguins.csv -k 3 --out demo-output

test: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test-all: .venv/.installed-dev
	$(PYTEST)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed-bench
	for script in $(BENCHMARKS); do $(PEERS_AT_BEST) $(BIN)/python benchmarks/$$script.py || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
