PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
UV := $(CURDIR)/$(BIN)/uv
INSTALL ?= $(BIN)/pip install --quiet
CYTHON := $(shell find strkern -name '*.pyx' -o -name '*.pxd')
NATIVE := $(CYTHON) $(shell find strkern -name '*.hpp')
SOURCES := strkern tests docs examples benchmarks setup.py pyproject.toml README.md CHANGELOG.md LICENSE
# Threads that spin while they wait would take the cores from the other test process.
PASSIVE := OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4

export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-floors lint sanitize benchmark clean

demo: $(VENV)/built
	$(BIN)/python examples/demo.py

test: $(VENV)/built $(VENV)/extra-test
	$(PASSIVE) $(BIN)/pytest --numprocesses=2 --dist=worksteal

# What users install is pinned to its lowest version with a wheel. The tests' own tools have no
# floors, and take the newest versions that fit.
test-floors: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	rm -rf build/floors && mkdir -p build/floors
	cp -r $(SOURCES) build/floors
	find build/floors -name '*.so' -delete
	cd build/floors && $(UV) venv --quiet --python $(CURDIR)/$(BIN)/python .venv
	cd build/floors && $(UV) pip compile --python .venv --resolution lowest-direct --no-deps \
		--only-binary :all: --no-header --no-annotate --output-file floors.txt \
		--extra distributed --extra plot --extra semantic --extra tables pyproject.toml
	cd build/floors && $(UV) pip install --quiet --python .venv --constraint floors.txt \
		--editable '.[test]'
	cd build/floors && PATH="$$PWD/.venv/bin:$$PATH" .venv/bin/pytest --numprocesses=2

lint: $(VENV)/built $(VENV)/extra-test $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON)
	$(BIN)/mypy

benchmark: $(VENV)/built $(VENV)/extra-test
	$(BIN)/pytest benchmarks
	$(BIN)/python benchmarks/engines.py

# Builds a copy, so that the checkout keeps its fast extensions. Needs GCC on Linux.
# A failed bounds check in a noexcept function cannot be raised, so pytest's warning of it is an error.
sanitize: $(VENV)/built $(VENV)/extra-test
	rm -rf build/checked && mkdir -p build/checked
	cp -r $(SOURCES) build/checked
	find build/checked -name '*.so' -delete
	$(INSTALL) 'setuptools>=77' 'Cython>=3.1'
	cd build/checked && STRKERN_SANITIZE=1 ../../$(BIN)/python setup.py --quiet build_ext --inplace
	cd build/checked && ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=5 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		PYTHONPATH=$$PWD $(PASSIVE) ../../$(BIN)/python -m pytest --numprocesses=2 --dist=worksteal \
		--capture=sys -W error::pytest.PytestUnraisableExceptionWarning

clean:
	rm -rf $(VENV) build dist *.egg-info
	find strkern -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	@echo "Compiling strkern, which takes a few minutes."
	$(INSTALL) --editable .
	@touch $@

# Installs an extra's packages alone: installing the project with it would compile everything again.
$(VENV)/extra-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -c 'import tomllib; extras = tomllib.load(open("$<", "rb"))["project"]["optional-dependencies"]; print(*extras["$*"], sep="\n")' > $@.txt
	$(INSTALL) --requirement $@.txt
	@touch $@
