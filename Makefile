PYTHON ?= python3
BIN := .venv/bin
SAMPLES := src/impasto/samples

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/impasto paint $(SAMPLES)/photos/chelsea.jpg $(SAMPLES)/paintings/church-at-auvers.jpg -o demo.png

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]"
	touch $@
