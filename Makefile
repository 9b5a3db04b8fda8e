PYTHON ?= $$(scripts/find_python)
DATA ?= ../shared/data
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup
ALL_EXTRAS := ".[dev,egemaps,train]"
PIP_INSTALL := $(BIN)/pip install --no-compile --constraint constraints.txt --editable
# pip would compile on one core only.
COMPILE := @echo "Compiling bytecode, which takes up to a minute"; $(BIN)/python -m compileall -qq -j0 -x '/tests?/' .venv shared services cli migrations || true

.PHONY: install demo lint test test-wheel test-full chaos soak eval bench model prosody-network pins reference

install: .venv/development

.venv/created: .python-version
	python="$(PYTHON)" && "$$python" -m venv --clear .venv
	touch $@

.venv/runtime: .venv/created pyproject.toml constraints.txt
	@echo "Installing Moodline into .venv"
	$(PIP_INSTALL) .
	$(COMPILE)
	touch $@

.venv/development: .venv/created pyproject.toml constraints.txt
	@echo "Installing Moodline, PyTorch and the development tools into .venv"
	$(PIP_INSTALL) $(ALL_EXTRAS)
	$(COMPILE)
	touch $@ .venv/runtime

demo: .venv/runtime
	$(BIN)/moodline demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# STACK=compose runs the same tests against docker compose.
test: lint
	$(PYTEST) -m "not slow and not soak and not wheel"

# Installs the built wheel with the newest libraries, as a user would.
test-wheel: install
	$(BIN)/pytest -m wheel tests/deploy/test_install.py

test-full: lint
	$(PYTEST) -m "not soak"

chaos soak: install
	$(BIN)/pytest -s -m $@ tests/stress

# ONLY="speech declipping" runs some of the tables.
eval: install
	$(BIN)/python -m benchmarks accuracy $(DATA) $(ONLY)

bench: install
	$(BIN)/python -m benchmarks speed $(DATA) $(ONLY)

model: install
	$(BIN)/moodline emotion train $(DATA)/crema-d/manifest.csv --out runs/default \
		$(addprefix --noise=,$(sort $(wildcard $(DATA)/noise/*/1-*)))
	$(BIN)/python -m scripts.training $(DATA) refit runs/default/model.moodline

prosody-network: install
	$(BIN)/python -m scripts.training $(DATA) prosody

reference: install
	$(BIN)/python -m scripts.generate_reference

# Pins the newest versions that pyproject.toml allows.
pins:
	python="$(PYTHON)" && "$$python" -m venv --clear .venv
	touch .venv/created
	$(BIN)/pip install --only-final :all: --editable $(ALL_EXTRAS)
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip | sed 's/+cpu$$//' > constraints.txt
