PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: demo test lint servers soak bench demo-bundles

demo: .venv/demo-installed
	$(BIN)/softsensor-sim demo $(ARGS)

test: lint servers
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

servers: | $(BIN)/pip
	@sh tests/get-servers.sh

soak: .venv/dev-installed servers
	SOAK=1 $(BIN)/pytest -s --timeout 3600 tests/service/test_soak.py tests/service/test_equals_backtest.py

bench: .venv/dev-installed servers
	$(BIN)/python -m benchmarks.speed

demo-bundles: .venv/dev-installed
	$(BIN)/python -m simulator.retrain

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml | $(BIN)/pip
	$(PIP) --editable ".[demo]"
	@touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/pip
	$(PIP) --editable ".[train,demo,dev]"
	@touch $@ .venv/demo-installed
