PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: test lint demo

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	$(BIN)/python examples/demo.py

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[torch,jax,native,onnx,view,scipy,dev]"
	$(BIN)/python -m compileall -q format backends frontend tools
	touch $@
