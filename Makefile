PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lint clean

run: .venv/.run
	@exec $(BIN)/hamgate serve

demo: .venv/.run
	@exec $(BIN)/hamgate demo

test: .venv/.test
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd src && ../$(BIN)/mypy --config-file ../pyproject.toml --strict
	$(BIN)/lint-imports

clean:
	rm -rf .venv dist

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
