PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CYTHON := $(shell find strkern -name '*.pyx' -o -name '*.pxd')
NATIVE := $(CYTHON) $(shell find strkern -name '*.hpp')

export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint sanitize benchmark clean

demo: $(VENV)/built
	$(BIN)/strkern evaluate

test: $(VENV)/built $(VENV)/extra-test
	$(BIN)/pytest --numprocesses=2

lint: $(VENV)/built $(VENV)/extra-test $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON)
	$(BIN)/mypy

benchmark: $(VENV)/built $(VENV)/extra-test
	$(BIN)/pytest benchmarks
	$(BIN)/python benchmarks/engines.py

# Builds a copy, so that the checkout keeps its fast extensions. Needs GCC on Linux.
sanitize: $(VENV)/built $(VENV)/extra-test
	rm -rf build/checked && mkdir -p build/checked
	cp -r strkern tests docs examples setup.py pyproject.toml README.md build/checked
	$(BIN)/pip install --quiet 'setuptools>=77' 'Cython>=3.1'
	cd build/checked && STRKERN_SANITIZE=1 ../../$(BIN)/python setup.py --quiet build_ext --inplace
	cd build/checked && ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH=$$PWD \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		../../$(BIN)/python -m pytest --capture=sys

clean:
	rm -rf $(VENV) build dist *.egg-info
	find strkern -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	@echo "Compiling strkern, which takes a minute or two."
	$(BIN)/pip install --quiet --editable .
	@touch $@

# Installs an extra's packages alone: installing the project with it would compile everything again.
$(VENV)/extra-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -c 'import tomllib; extras = tomllib.load(open("$<", "rb"))["project"]["optional-dependencies"]; print(*extras["$*"], sep="\n")' > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	@touch $@
