PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# The tests run one process a core, so each keeps to one thread.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto

.PHONY: demo test lint examples bench

demo: .venv/examples.installed
	$(BIN)/python recipes/quickstart.py

test: .venv/dev.installed
	$(PYTEST)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

examples: .venv/dev.installed
	$(PYTEST) -m examples

bench: .venv/dev.installed
	$(BIN)/python -m benchmarks

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/%.installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) ".[$*]"
	touch $@
