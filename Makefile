PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS ?= defaults methods speed corners limits footprint scale quality choosing automatic variants mixtures medoids hierarchies density hdbscans segments rules quantize embeddings nearest univariate constrained
PYTEST := $(BIN)/pytest -q --compiled -n auto --dist worksteal
PEERS_AT_BEST := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

.PHONY: demo test test-all test-oldest lint wheel bench

demo: .venv/.installed
	$(BIN)/centroidal cluster examples/penguins.csv --ignore species island sex --out demo-output

test: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test-all: .venv/.installed-dev
	$(PYTEST)

# The lowest versions that pyproject.toml allows. DuckDB 1.3 cannot read the strings of pandas 3,
# nor scikit-learn 1.6 the column names of Polars 2.
test-oldest: | $(BIN)/python
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv venv -q --clear -p $(BIN)/python .venv-oldest
	$(BIN)/uv pip compile -q -p .venv-oldest --resolution lowest-direct --no-deps --extra dask \
		pyproject.toml -o .venv-oldest/floors.txt
	$(BIN)/uv pip install -q -p .venv-oldest -c .venv-oldest/floors.txt -e ".[dev]" "pandas<3" "polars<2"
	$(PYTEST:$(BIN)/%=.venv-oldest/bin/%) -m "not slow"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# PROCESSORS="avx2 avx512" narrows the classes that it carries beside this machine's own.
wheel: .venv/.installed-dev
	HATCH_BUILD_HOOKS_ENABLE=true $(BIN)/hatchling build -t wheel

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
