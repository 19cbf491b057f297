PYTHON ?= python3.11
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint lock platforms

demo: $(VENV)/installed  ## Run the three roles on a page and a photograph
	mkdir -p build
	$(BIN)/blindpress demo --force -o build/demo.png

test: $(VENV)/installed  ## Run every test
	$(BIN)/pytest -n auto --dist loadfile -q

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
