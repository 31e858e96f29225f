# Each of the tests' many processes would compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEVICE ?= cuda
GRAPHS ?= 20
SHARING := XLA_PYTHON_CLIENT_PREALLOCATE=false OMP_NUM_THREADS=1
# With a test process for each core, the libraries' idle threads would only spin.
ONE_THREAD_EACH := OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
CONFORM := $(SHARING) $(BIN)/graphtool conform --device $(DEVICE)
# Each case is compiled, so the suites are spread over processes.
TORCH_PARTS := $(addprefix conform-torch-,1 2 3 4)
JAX_PARTS := $(addprefix conform-jax-,1 2 3 4 5 6 7 8 9 10)

.PHONY: test lint demo test-arm test-windows gpu-check gpu-tests $(TORCH_PARTS) $(JAX_PARTS) race

test: $(READY)
	$(ONE_THREAD_EACH) $(BIN)/pytest -q -n auto --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	$(BIN)/python examples/demo.py

# native's conformance suite and the tests of other machines, under qemu and under wine.
test-arm test-windows: test-%: build/%/python
	build/$*/python -c "from graphflow import conformance; conformance.check('native', graphs=$(GRAPHS))"
	build/$*/python -m pytest -q -p no:cacheprovider tests/backends/test_machines.py -k "not narrower"

build/%/python: tools/emulate.sh pyproject.toml
	PYTHON=$(PYTHON) tools/emulate.sh $* $(@D)

# The suites run side by side, and then the race alone. Each part runs even if another has failed.
gpu-check: $(READY)
	$(MAKE) --keep-going --jobs --output-sync gpu-tests $(TORCH_PARTS) $(JAX_PARTS); \
	suites=$$?; $(MAKE) race && exit $$suites

gpu-tests: $(READY)
	DEVICE=$(DEVICE) $(SHARING) $(BIN)/pytest -q tests/backends/test_gpu.py

$(TORCH_PARTS): conform-torch-%: $(READY)
	$(CONFORM) --backend torch --part $*/$(words $(TORCH_PARTS))

$(JAX_PARTS): conform-jax-%: $(READY)
	$(CONFORM) --backend jax --part $*/$(words $(JAX_PARTS))

race: $(READY)
	$(BIN)/python tools/benchmarks/gpu.py --device $(DEVICE)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[torch,jax,native,onnx,keras,view,serve,dev]"
	touch $@
