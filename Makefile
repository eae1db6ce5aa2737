PYTHON ?= python3
BIN := .venv/bin

.PHONY: reproduce test lab lint site supplement

reproduce: .venv/.ready
	$(BIN)/elm-paper reproduce

test: .venv/.ready
	$(BIN)/python -m pytest tests
	$(BIN)/python -m pytest --nbval --nbval-current-env notebooks

lab: .venv/.ready
	$(BIN)/jupyter lab notebooks/00_overview.ipynb

site: .venv/.ready
	$(BIN)/python site/build.py

supplement: .venv/.ready
	$(BIN)/python tools/build_supplement.py

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.ready: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -e .
	@touch $@
