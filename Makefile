PYTHON ?= python3
BIN := .venv/bin
CPU_TORCH := torch==2.13.0+cpu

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

# On Linux, PyPI's torch brings gigabytes of CUDA. The CPU build is PyTorch's, or on a mirror.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
ifeq ($(shell uname),Linux)
	$(BIN)/pip install $(CPU_TORCH) 2>/dev/null || \
	  $(BIN)/pip install $(CPU_TORCH) --index-url https://download.pytorch.org/whl/cpu
endif
	$(BIN)/pip install --editable ".[dev]"
	touch $@
