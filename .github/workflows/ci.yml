# Tests and builds. It publishes nothing: the wheels stay with the run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
      - run: make test-lowest
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - run: make test-newest

  wheels:
    strategy:
      fail-fast: false
      matrix:
        # Each is built and tested on its own architecture: x86-64 first, then ARM.
        os: [ubuntu-latest, macos-15-intel, windows-latest, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: cargo test --locked
      - uses: PyO3/maturin-action@v1
        with:
          # One abi3 wheel serves every Python from 3.11 on.
          args: --release --locked --out dist --target-dir target-wheel
          manylinux: auto
      - name: Test the wheel
        run: |
          wheel=$(ls dist/*.whl)
          python -m pip install --upgrade pip
          python -m pip install --group test "${wheel}[dask,excel,plot]"
          python -m pytest -q -n auto tests docs README.md
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
