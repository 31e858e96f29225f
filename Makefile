PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEVICE ?= cuda

.PHONY: test lint demo gpu-check conform-torch conform-jax race

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	$(BIN)/python examples/demo.py

# The suites run side by side, and then the race alone. Each part runs even if another has failed.
gpu-check: $(READY)
	$(MAKE) --keep-going --jobs=2 --output-sync conform-torch conform-jax; \
	suites=$$?; $(MAKE) race && exit $$suites

conform-torch conform-jax: conform-%: $(READY)
	XLA_PYTHON_CLIENT_PREALLOCATE=false $(BIN)/graphtool conform --backend $* --device $(DEVICE)

race: $(READY)
	$(BIN)/python tools/benchmarks/gpu.py --device $(DEVICE)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[torch,jax,native,onnx,view,scipy,dev]"
	$(BIN)/python -m compileall -q format backends frontend tools
	touch $@
