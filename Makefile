PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard packages/compressarc/kernels/* packages/program_search/kernels/*)
ON_ALL_CORES := --numprocesses=auto --maxprocesses=8 --dist=worksteal

.PHONY: setup run test test-models test-triton test-lowest gpu-check gpu-all lint sanitize

setup: .venv/installed

# The study's figures were measured on this torch. The package itself admits a range.
.venv/installed: pyproject.toml CMakeLists.txt $(KERNELS)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet torch==2.13.0 --editable ".[study,qwen,cluster,dev]"
	touch $@

run: setup
	$(BIN)/arclab solve 00d62c1b 0962bcdd d89b689b --effort 0.02 --out runs/ensemble
	$(BIN)/python -m pipelines.profiles quick

# The Triton of that torch, which its build for CPUs leaves out.
.venv/triton: .venv/installed
	$(BIN)/python -m pip install --quiet "triton==3.7.1; sys_platform == 'linux'"
	touch $@

test: .venv/triton
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(ON_ALL_CORES)

test-models: setup
	$(BIN)/python -m pytest --timeout=0 -m large tests/test_large_models.py

test-triton: .venv/triton
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --timeout=0 -m slow $(ON_ALL_CORES)

# Old releases of the libraries use what newer ones of their own dependencies deprecate.
test-lowest:
	$(PYTHON) -m venv --clear build/lowest
	build/lowest/bin/python -m pip install --quiet uv
	build/lowest/bin/uv pip install --quiet --python build/lowest --resolution lowest-direct \
		--requirements pyproject.toml --all-extras --editable .
	OMP_NUM_THREADS=1 build/lowest/bin/python -m pytest $(ON_ALL_CORES) -W ignore::DeprecationWarning

gpu-check: .venv/triton
	$(BIN)/python benchmarks/gpu_check.py check

gpu-all: .venv/triton
	$(BIN)/python benchmarks/gpu_check.py

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=. $(BIN)/lint-imports

# The kernels' tests under AddressSanitizer and UndefinedBehaviorSanitizer. Needs Linux, GCC and CMake.
sanitize: setup
	cmake -S . -B build/sanitize -DCMAKE_CXX_COMPILER=g++ -DARCLAB_SANITIZE=ON
	cmake --build build/sanitize --parallel 2
	LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 ARCLAB_KERNELS=build/sanitize OMP_NUM_THREADS=1 \
	$(BIN)/python -m pytest --timeout=0 --capture=sys tests/compressarc/test_kernels.py tests/compressarc/test_model.py \
		tests/compressarc/test_muon.py tests/program_search/test_kernels.py tests/program_search/test_twins.py
