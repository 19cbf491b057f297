PYTHON ?= python3.11
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint lock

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

$(VENV)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile -r requirements.lock -e .
	touch $@
