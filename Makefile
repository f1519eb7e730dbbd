PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
UV := $(BIN)/uv --quiet --system-certs
INSTALL ?= $(BIN)/pip install --quiet
CLANG ?= clang++
CYTHON := $(shell find strkern -name '*.pyx' -o -name '*.pxd')
NATIVE := $(CYTHON) $(shell find strkern -name '*.hpp')
STUBBED := $(subst /,.,$(basename $(shell find strkern -name '*.pyi' ! -name '__init__.*')))
SOURCES := strkern tests docs examples benchmarks setup.py pyproject.toml README.md CHANGELOG.md LICENSE
# The layout tests read the sources, which would hide the installed wheel.
FLOOR_TESTS ?= --ignore=tests/test_layout.py
# Threads that spin while they wait would take the cores from the other test process.
PASSIVE := OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4

export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: build demo test test-floors test-platforms wheel lint sanitize benchmark clean

build: $(VENV)/built

demo: $(VENV)/built
	mkdir -p build/demo && cp examples/data/* build/demo
	cd build/demo && sh ../../examples/demo.sh

test: $(VENV)/built $(VENV)/extra-test
	$(PASSIVE) $(BIN)/pytest --numprocesses=2 --dist=worksteal

# What users install is pinned to its lowest version with a wheel. The tests' own tools have no
# floors, and take the newest versions that fit. The copy keeps its dates, so no C++ is generated anew.
test-floors: $(VENV)/built $(BIN)/uv
	rm -rf build/floors && mkdir -p build/floors/build
	cp -pR $(SOURCES) build/floors
	cp -pR build/cython build/floors/build
	CXX="$(CLANG)" STRKERN_OPENMP=0 STRKERN_OPTIMIZE=0 \
		$(UV) build --python $(VENV) --no-build-isolation --wheel build/floors
	rm -r build/floors/strkern build/floors/strkern.egg-info
	$(UV) venv --python $(BIN)/python build/floors/.venv
	$(UV) pip compile --python $(VENV) --resolution lowest-direct --no-deps --only-binary :all: \
		--extra distributed --extra plot --extra semantic --extra tables pyproject.toml \
		--output-file build/floors/floors.txt
	$(UV) pip install --python build/floors/.venv --constraint build/floors/floors.txt \
		"$$(echo build/floors/dist/*.whl)[test]"
	cd build/floors && . .venv/bin/activate && \
		python -c 'import strkern; assert not strkern.show_config()["openmp"]' && \
		$(PASSIVE) pytest --numprocesses=2 --dist=worksteal $(FLOOR_TESTS)

test-platforms: $(VENV)/built
	.ci/platforms

# The wheel is built from the source archive, so a file that MANIFEST.in forgets fails here. Needs Linux.
wheel: $(BIN)/uv $(VENV)/extra-wheel
	rm -rf build/wheel wheelhouse
	$(UV) build --python $(BIN)/python --out-dir build/wheel
	$(BIN)/auditwheel repair --wheel-dir wheelhouse build/wheel/*.whl
	$(UV) venv --python $(BIN)/python build/wheel/.venv
	$(UV) pip install --python build/wheel/.venv --only-binary :all: wheelhouse/*.whl
	cd build/wheel && env -i PATH="$$PWD/.venv/bin" python ../../.ci/main_job.py

lint: $(VENV)/built $(VENV)/extra-test $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --ignore-missing-stub --ignore-disjoint-bases \
		--allowlist .ci/stubtest-allowlist.txt --mypy-config-file pyproject.toml $(STUBBED)

benchmark: $(VENV)/built $(VENV)/extra-test
	$(BIN)/pytest benchmarks
	$(BIN)/python benchmarks/engines.py

# Builds a copy, so that the checkout keeps its fast extensions. Needs GCC on Linux.
# A failed bounds check in a noexcept function cannot be raised, so pytest's warning of it is an error.
sanitize: $(VENV)/built $(VENV)/extra-test
	rm -rf build/checked && mkdir -p build/checked
	cp -r $(SOURCES) build/checked
	find build/checked -name '*.so' -delete
	cd build/checked && STRKERN_SANITIZE=1 ../../$(BIN)/python setup.py --quiet build_ext --inplace
	cd build/checked && ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=5 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		PYTHONPATH=$$PWD $(PASSIVE) ../../$(BIN)/python -m pytest --numprocesses=2 --dist=worksteal \
		--capture=sys -W error::pytest.PytestUnraisableExceptionWarning

clean:
	rm -rf $(VENV) build dist wheelhouse *.egg-info
	find strkern -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet uv

# An isolated build would bring a new copy of Cython, whose dates make every module seem stale.
$(VENV)/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing strkern. The first compilation takes a few minutes."
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("$<", "rb"))["build-system"]["requires"], sep="\n")' > $@.txt
	$(INSTALL) --requirement $@.txt
	$(INSTALL) --no-build-isolation --editable .
	@touch $@

$(VENV)/built: $(VENV)/installed setup.py $(NATIVE)
	$(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

# Installs an extra's packages alone: installing the project with it would build it again.
$(VENV)/extra-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -c 'import tomllib; extras = tomllib.load(open("$<", "rb"))["project"]["optional-dependencies"]; print(*extras["$*"], sep="\n")' > $@.txt
	$(INSTALL) --requirement $@.txt
	@touch $@
