# Every target sets up what it needs in .venv, at the versions in requirements/pins.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements/pins.txt

.PHONY: demo test test-lowest lint bench lock

demo: $(VENV)/.demo
	@$(BIN)/tieout install-opa >/dev/null || echo "OPA could not be installed, so the demo leaves out the steps that need it."
	@$(BIN)/tieout demo

test: $(VENV)/.dev
	$(BIN)/tieout install-opa
	$(BIN)/pytest -n auto $(ARGS)

# Needs uv. Runs the tests with each of pyproject.toml's dependencies at the lowest version that it allows.
# Those go in last, so that what the test tools ask for cannot raise them.
# Schemathesis and OpenInference's tracers need newer libraries than tieout does, so their tests are left out.
# The agent frameworks raise the server's libraries, so its tests run once more with those at their own lowest.
LOWEST := uv pip compile --quiet --python .venv-lowest --resolution lowest-direct pyproject.toml
LOWEST_TESTS := .venv-lowest/bin/pytest -n auto -p no:schemathesis \
	-k "not schemathesis and not under_openinference and not under_two_tracers"
test-lowest:
	uv venv --quiet --clear --seed --python $(PYTHON) .venv-lowest
	uv pip install --quiet --python .venv-lowest -c requirements/pins.txt -e '.[all]' -r requirements/dev.in
	$(LOWEST) --all-extras | uv pip install --quiet --python .venv-lowest -r -
	.venv-lowest/bin/tieout install-opa
	$(LOWEST_TESTS) $(ARGS)
	$(LOWEST) --extra server --extra mcp | uv pip install --quiet --python .venv-lowest -r -
	$(LOWEST_TESTS) tests/server tests/integrations/test_mcp*.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY=gate runs one; TAU=DIR replays tau-bench's data (see docs/replay.md).
# AGENTS=DIR also scans the gzipped logs in each folder of DIR.
ONLY ?= score gate memory ledger replay prose replies cores drills server served_gate mcp_proxy
bench: $(VENV)/.dev .venv-peers/.done
	$(BIN)/tieout install-opa
	@$(BIN)/python -m compileall -q src
	@for name in $(ONLY); do TAU=$(TAU) AGENTS=$(AGENTS) $(BIN)/python benchmarks/$$name.py || exit 1; done

# Needs uv. Run it after a change to the dependencies in pyproject.toml or requirements/*.in.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml requirements/dev.in -o requirements/pins.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		requirements/peers.in -o requirements/peers.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tieout needs Python 3.11 or later: make PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml requirements/pins.txt | $(BIN)/python
	$(PIP) -e '.[programs,tables]'
	@touch $@

$(VENV)/.dev: pyproject.toml requirements/pins.txt requirements/dev.in | $(BIN)/python
	$(PIP) -e '.[all]' -r requirements/dev.in
	@touch $@ $(VENV)/.demo

.venv-peers/.done: requirements/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --disable-pip-version-check -r requirements/peers.txt
	@touch $@
