PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
LOWEST := $(VENV)-lowest
NEWEST := $(VENV)-newest
NEWEST_PYTHON ?= python3.14
ARM := aarch64-unknown-linux-gnu
export PYO3_PYTHON := $(BIN)/python

.PHONY: demo test lint docs build test-lowest test-newest test-arm

demo: build
	$(BIN)/permlearn evaluate

test: $(VENV)/dev-tools $(VENV)/stored-versions build
	cargo test --locked
	$(BIN)/pytest -q -n auto --maxprocesses 4
	PYTHONPATH=$(VENV)/stored-versions $(BIN)/pytest -q tests/promises/test_pickles.py

lint: $(VENV)/dev-tools build
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/python docs/check_docstrings.py
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml permlearn._native

# It also runs the examples.
docs: $(VENV)/dev-tools build
	rm -rf docs/_build docs/api docs/gallery
	$(BIN)/sphinx-build --quiet --fail-on-warning docs docs/_build

# The tests, under the lowest versions that pyproject.toml allows.
test-lowest: $(VENV)/build-tools
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct -e ".[dask,excel,plot]"
	$(BIN)/uv pip install --quiet --python $(LOWEST) --group test
	$(LOWEST)/bin/pytest -q -n auto --maxprocesses 4

# The tests, under the newest Python and libraries. A warning fails its test.
test-newest: $(VENV)/build-tools
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) $(NEWEST)
	$(BIN)/uv pip install --quiet --python $(NEWEST) --upgrade -e ".[dask,excel,plot]" --group test
	$(NEWEST)/bin/pytest -q -n auto --maxprocesses 4

# The Rust tests on emulated ARM. docs/code.md lists what this needs.
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-linux-gnu-gcc
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm:
	cargo test --locked --release --target $(ARM)
	@echo "Vector popcounts, and vector minima, in the test program:"
	aarch64-linux-gnu-objdump -d $$(ls -t target/$(ARM)/release/deps/properties-* | grep -v '\.d$$' | head -1) > target/arm.s
	grep -cE 'cnt\s+v[0-9]+\.16b' target/arm.s
	grep -cE 'smin\s+v[0-9]+\.8h' target/arm.s

build: $(VENV)/build-tools
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked $(EXTRAS)

test lint docs: EXTRAS := --extras dask,excel,plot

$(VENV)/build-tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade "pip>=25.1" "maturin>=1.13,<2"
	touch $@

$(VENV)/dev-tools: $(VENV)/build-tools pyproject.toml
	$(BIN)/pip install --quiet --group dev
	touch $@

$(VENV)/stored-versions: $(VENV)/build-tools tests/promises/versions.txt
	rm -rf $@
	$(BIN)/pip install --quiet --no-deps --target $@ -r tests/promises/versions.txt
