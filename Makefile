# Each target does its own set-up, in the virtual environment .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# The tests keep to one PyTorch: each new release is gigabytes to download.
PIN_embedding := torch==2.13.0

.PHONY: demo test test-all test-rest lint bench

demo: $(VENV)/.with-core  ## Draw a small collection, run it, and show the result
	$(BIN)/dshape demo

test: $(VENV)/.with-dev  ## The quick tests
	$(BIN)/pytest -m "not slow and not servers"

test-all: test test-rest  ## Also faults, accuracy, servers, the extras and installing

test-rest: $(VENV)/.with-dev $(VENV)/.with-kubernetes $(VENV)/.with-embedding
	bash tests/servers/install.sh
	$(BIN)/pytest -m "slow or servers"

lint: $(VENV)/.with-dev $(VENV)/.with-kubernetes
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.with-bench  ## Accuracy and speed beside the peers; ONLY=name picks some
	$(BIN)/python -m tests.benchmarks $(ONLY)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])" $(PIN_$*)
	touch $@
