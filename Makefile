PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PYO3_PYTHON := $(BIN)/python

.PHONY: demo test lint build

demo: build
	$(BIN)/permlearn evaluate

test: $(VENV)/dev-tools $(VENV)/stored-versions build
	cargo test --locked
	$(BIN)/pytest -q
	PYTHONPATH=$(VENV)/stored-versions $(BIN)/pytest -q tests/promises/test_pickles.py

lint: $(VENV)/dev-tools build
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml permlearn._native

build: $(VENV)/build-tools
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked $(EXTRAS)

test lint: EXTRAS := --extras dask,excel,plot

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
