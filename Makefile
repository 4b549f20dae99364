PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q --compiled -n auto --dist worksteal
ARM := .venv-arm
ARM_TESTS ?= $(filter-out tests/compiling/%,$(wildcard tests/*/test_*kernels.py))
JOBS ?= 2

.PHONY: demo test test-all test-oldest test-arm lint wheel bench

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

# The kernels' oracle tests under emulation, which needs Debian's mmdebstrap and qemu-user-static.
test-arm: $(ARM)/packages
	printf '%s\n' $(ARM_TESTS) | PYTHONPATH=src:$(ARM)/packages xargs -n 1 -P $(JOBS) \
		qemu-aarch64-static -cpu neoverse-n1 -L $(ARM)/root \
		$(ARM)/root/usr/bin/python3 -m pytest -q -m "not slow"

$(ARM)/root:
	mkdir -p $(ARM)
	mmdebstrap --variant=extract --arch=arm64 --include=python3,libstdc++6 bookworm $@

$(ARM)/packages: pyproject.toml | $(ARM)/root $(BIN)/python
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip install -q --target $@ --python-version 3.11 \
		--python-platform aarch64-manylinux_2_34 -r pyproject.toml pytest pandas
	touch $@

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# PROCESSORS="avx2 avx512" narrows the classes that it carries beside this machine's own.
wheel: .venv/.installed-dev
	HATCH_BUILD_HOOKS_ENABLE=true $(BIN)/hatchling build -t wheel

bench: .venv/.installed-bench
	$(BIN)/centroidal compile
	$(BIN)/python benchmarks/run.py $(BENCHMARKS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
