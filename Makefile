PYTHON ?= python3
BIN := .venv/bin
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

# Without bytecode, each of the tests' processes would compile the SDK anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-live test-promptfoo test-apps test-container test-browser test-install \
	record bench screenshots schema requirements

demo: .venv/.installed
	$(BIN)/regress demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-live: .venv/.installed-dev
	tools/live_model.sh
	$(BIN)/pytest -q -m live

# promptfoo calls its makers even with telemetry off, so it gets no network but loopback.
test-promptfoo: .venv/.installed-dev
	tools/promptfoo.sh
	PATH="$(CURDIR)/.live/promptfoo/node/bin:$(CURDIR)/.live/promptfoo/node_modules/.bin:$$PATH" \
		unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/pytest -q -m promptfoo'

# The frameworks run where there is no network but loopback.
test-apps: .venv/.installed-dev .live/apps/.installed
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/pytest -q -m apps'

test-container test-browser test-install: test-%: .venv/.installed-dev
	$(BIN)/pytest -q -s -m $*

record: .venv/.installed
	tools/live_model.sh SmolLM2-1.7B-Instruct
	$(BIN)/python -m tools.record

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks

screenshots: .venv/.installed-dev
	$(BIN)/python -m tools.screenshots

schema: .venv/.installed
	$(BIN)/python -m tools.schema

# Needs uv.
requirements:
	{ $(COMPILE) --extra dashboard; echo "-e ."; } > requirements.txt
	$(COMPILE) > requirements-action.txt
	$(COMPILE) --extra dashboard --group dev > requirements-dev.txt

.live/apps/.installed: tests/apps/requirements.txt
	$(PYTHON) -m venv .live/apps
	.live/apps/bin/python -m pip install --quiet -r $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: requirements-action.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile -r requirements-action.txt -e .
	touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	$(BIN)/python -m compileall -qq -j0 .venv/lib
	touch $@
