PYTHON ?= python3.11
VENV ?= .venv
BIN := $(VENV)/bin
ARM ?= build/arm

.PHONY: demo test test-arm lint lock platforms

demo: $(VENV)/installed  ## Run the three roles on a page and a photograph
	mkdir -p build
	$(BIN)/blindpress demo --force -o build/demo.png

test: $(VENV)/installed  ## Run every test
	$(BIN)/pytest -n auto --dist loadfile -q

# This takes a quarter of an hour, and needs micromamba and Debian's qemu-user, libc6-arm64-cross and libstdc++6-arm64-cross.
test-arm: $(ARM)/installed  ## Decode the stored vectors on an emulated aarch64
	PYTHONPATH=src NUMBA_CPU_NAME=cortex-a72 NUMBA_CPU_FEATURES=+neon \
		qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu $(ARM)/bin/python -m pytest -q --noconftest \
		tests/schemes/layered/test_layered_vectors.py tests/schemes/mrf/test_mrf_vectors.py -k "not processor"

lint: $(VENV)/installed  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(VENV)/installed  ## Pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet -o requirements.lock

platforms: $(VENV)/installed  ## Check that the base install has wheels for every supported platform
	for platform in x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc; do \
		$(BIN)/uv pip compile pyproject.toml --python-platform $$platform --python-version 3.11 \
			--only-binary :all: --quiet >/dev/null || exit; \
	done

$(VENV)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile -r requirements.lock -e .
	touch $@

$(ARM)/installed: $(VENV)/installed
	CONDA_OVERRIDE_GLIBC=2.28 micromamba create -y -q --no-pyc -p $(abspath $(ARM)) --platform linux-aarch64 \
		-c conda-forge python=3.11
	$(BIN)/uv pip install --quiet --target $(ARM)/lib/python3.11/site-packages --python-version 3.11 \
		--python-platform aarch64-manylinux_2_28 --only-binary :all: -c requirements.lock -r pyproject.toml pytest
	touch $@
