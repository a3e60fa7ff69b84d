WANTED := python$(shell cat .python-version)
PYTHON ?= $(shell $(WANTED) -c "" 2>/dev/null && echo $(WANTED) || echo python3)
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/python examples/demo.py demo.png

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv
	.ci/install .venv --editable ".[dev]"
	touch $@
