PYTHON ?= python3
VENV ?= .venv
SERVICES ?= .services
CLIENTS ?= .clients
BIN = $(VENV)/bin
INSTALL = $(BIN)/uv pip install --quiet --python $(VENV) --constraints constraints.txt
BENCHMARKS ?= surface ingest classify predict regions_speed extract scaling mission report long_store export overhead

# uv compiles no bytecode, so each process would otherwise do that again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install clients services demo test test-deploy lint benchmark pictures

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(INSTALL) --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/magcat demo

clients: $(CLIENTS)/installed

$(CLIENTS)/installed: tests/export/clients.txt | install
	$(BIN)/uv venv --quiet --clear --python 3.14 $(CLIENTS)
	$(BIN)/uv pip install --quiet --python $(CLIENTS) --requirements $<
	touch $@

test: export MAGCAT_TEST_CLIENTS = $(abspath $(CLIENTS))
test: install clients
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not deploy"

# Needs root, apt and micromamba.
test-deploy: services
	PATH="$(abspath $(BIN)):$(abspath $(SERVICES))/bin:$$PATH" tests/deploy/isolated \
		pytest --numprocesses 2 --dist loadfile -m deploy

services: $(SERVICES)/installed

$(SERVICES)/installed: tests/deploy/install-services $(VENV)/installed
	tests/deploy/install-services $(abspath $(SERVICES)) $(BIN)/pip
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: install
	$(INSTALL) --editable '.[benchmarks]'
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done

pictures: demo
	$(BIN)/python docs/overview.py magcat-demo docs/overview.png
	rm -rf magcat-demo/oval-notebook
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb
