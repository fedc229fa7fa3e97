PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint samples benchmark

demo: .venv/run
	$(BIN)/cachetui demo

test: .venv/dev
	$(BIN)/pytest -q -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

samples: .venv/run
	PYTHONPATH=tests $(BIN)/python sample_logs/generate.py
	PYTHONPATH=tests $(BIN)/python sample_logs/generate_demo.py

benchmark: .venv/dev
	PYTHONPATH=tests $(BIN)/python benchmarks/run.py $(ARGS)

.venv/run: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: .venv/run
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
