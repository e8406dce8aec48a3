PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := @$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
OLDEST_REDIS := $(shell sed -n 's/.*"redis.hiredis.>=\([0-9.]*\).*/\1/p' pyproject.toml)
OLDEST_TOKENIZERS := $(shell sed -n 's/.*"tokenizers>=\([0-9.]*\).*/\1/p' pyproject.toml)
OLDEST_ONNXRUNTIME := $(shell sed -n 's/.*"onnxruntime>=\([0-9.]*\).*/\1/p' pyproject.toml)
OLDEST := $(abspath $(VENV))/oldest-$(OLDEST_REDIS)-$(OLDEST_TOKENIZERS)-$(OLDEST_ONNXRUNTIME)

.PHONY: install demo test test-oldest lint lint-unix lint-windows chaos accuracy bench desk disguises files fleet growth labelling live mail profile stalls tags teacher trust lock

install: $(VENV)/.product

demo: $(VENV)/.product
	$(BIN)/bayestream demo

# Many tests wait for a server or a browser, so three at a time keep two cores busy.
test: export OPENBLAS_NUM_THREADS := 1
test: $(VENV)/.group-test
	$(BIN)/pytest -q -n 3 --dist worksteal $(ARGS)

# What touches redis-py, tokenizers and onnxruntime, on the lowest versions that pyproject.toml allows.
test-oldest: export PYTHONPATH := $(OLDEST)$(if $(PYTHONPATH),:$(PYTHONPATH))
test-oldest: $(VENV)/.group-test
	@test -d "$(OLDEST)" || $(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--no-deps --target "$(OLDEST)" redis==$(OLDEST_REDIS) async-timeout \
		tokenizers==$(OLDEST_TOKENIZERS) onnxruntime==$(OLDEST_ONNXRUNTIME)
	$(BIN)/python -c 'import redis; assert redis.__version__ == "$(OLDEST_REDIS)", redis.__version__'
	$(BIN)/pytest -q -n 3 --dist worksteal tests/test_servers.py tests/test_access.py tests/test_stream.py \
		tests/test_scale_out.py tests/test_fleet.py -k "not classic and not through_a_slot_move" $(ARGS)
	$(BIN)/pytest -q tests/test_encoders.py -k "pooling or names_alone or file_of_their_own" $(ARGS)

lint: lint-unix lint-windows

lint-unix: $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lint-windows: $(VENV)/.group-lint
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 \
		--exclude 'connection/(embedded|supervisor)' --follow-imports silent

chaos: $(VENV)/.product
	$(BIN)/python -m tests.support.chaos $(ARGS)

accuracy desk disguises files fleet growth labelling live mail profile stalls tags teacher trust: $(VENV)/.group-peers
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
	$(INSTALL) --build-constraint constraints.txt -e '.[web]'
	@touch $@

$(VENV)/.group-%: $(VENV)/.product
	@echo "Installing the $* group" >&2
	$(INSTALL) --group $*
	@touch $@
