PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint capstone

demo: .venv/.core
	$(BIN)/bakeoff run examples/bank.csv --target y --drop duration --confirm

test: .venv/.dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

capstone: .venv/.core
	$(BIN)/python examples/from_scratch/check_gradients.py
	$(BIN)/bakeoff parity examples/from_scratch/suite.toml

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.core: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) --editable .
	@echo installed > $@

.venv/.dev: .venv/.core
	$(INSTALL) --editable ".[dev]"
	@echo installed > $@
