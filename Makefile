PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := @$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: install demo test lint chaos accuracy bench growth lock

install: $(VENV)/.product

demo: $(VENV)/.product
	$(BIN)/bayestream demo

test: $(VENV)/.group-test
	$(BIN)/pytest -q -n 2 $(ARGS)

lint: $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

chaos: $(VENV)/.product
	$(BIN)/python -m tests.support.chaos $(ARGS)

accuracy growth: $(VENV)/.group-peers
	@$(BIN)/python -m benchmarks.$@ $(ARGS)

bench: $(VENV)/.group-peers
	@$(BIN)/python -m benchmarks.speed $(ARGS)

# Needs uv. Keeps the pins that still fit; ARGS=--upgrade moves them.
lock:
	uv pip compile pyproject.toml --all-extras --group test --group lint --group peers \
		--universal --python-version 3.11 --no-header --no-annotate -q -o constraints.txt $(ARGS)

$(VENV)/.product: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo "Installing into $(VENV)" >&2
	@$(PYTHON) -m venv $(VENV)
	$(INSTALL) pip
	$(INSTALL) --build-constraint constraints.txt -e .
	@touch $@

$(VENV)/.group-%: $(VENV)/.product
	@echo "Installing the $* group" >&2
	$(INSTALL) --group $*
	@touch $@
