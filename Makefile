PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test test-slow test-nodes test-gpu test-installs lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

run: install
	$(BIN)/rumorray run demo

test: install
	$(BIN)/python -m pytest

test-slow: install
	$(BIN)/python -m pytest -m slow

test-nodes: install
	$(BIN)/python -m pytest -m nodes

test-gpu: install
	$(BIN)/python -m pytest -m gpu tests/gpu

test-installs: install
	$(BIN)/python -m pytest -m installs

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
