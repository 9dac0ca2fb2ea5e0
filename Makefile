# Every target first installs what it needs into .venv/ and .tools/. `make help` lists them.

PYTHON ?= python3
BIN    := .venv/bin

.DEFAULT_GOAL := help
.PHONY: help venv setup

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s%s\n", $$1, $$2}' Makefile

venv:
	@$(PYTHON) ci/bootstrap.py

setup: venv ## Install the Python packages and the EDA tools
	@$(BIN)/python -m quadring.toolchain
