PYTHON ?= python3
# An index to take torch from, such as https://download.pytorch.org/whl/cpu for a build without CUDA.
TORCH_INDEX ?=
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt
SOURCE := $(shell find src -name __pycache__ -prune -o -name stored -prune -o -type f -print)
QUICK := tests/data tests/features tests/metrics tests/models/text tests/models/learners/test_crf*.py \
	tests/cli/commands/test_train.py tests/cli/commands/test_predict.py

.PHONY: demo test quick lint

demo: .venv-demo/installed
	.venv-demo/bin/latticework demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

# The main paths, which need few kernels and no torch.
quick: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile $(QUICK)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# As a user installs it: with no extras, and not editable, so that the kernels come compiled.
.venv-demo/installed: pyproject.toml constraints.txt hatch_build.py $(SOURCE)
	test -x .venv-demo/bin/pip || $(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python $(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/python $(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch)
	$(BIN)/python $(INSTALL) --no-compile --editable ".[dev]"
	touch $@
