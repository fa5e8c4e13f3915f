PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
BENCH_BIN := .venv-bench/$(SCRIPTS)
READY := .venv/ready

.PHONY: study full-study notebooks lab test lint bench pins

study: $(READY)
	$(BIN)/tansig study --out .

full-study: $(READY)
	$(BIN)/tansig study --full --out .

# With the environment first on the path, the notebooks' kernel is this Python.
lab: $(READY)
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab notebooks

# Renews the outputs that are stored in the study's notebooks.
notebooks: $(READY)
	PATH="$(abspath $(BIN)):$$PATH" jupyter execute --inplace --NotebookClient.record_timing=False notebooks/0*.ipynb

test: $(READY)
	$(BIN)/python -m pytest -n auto --dist loadfile --nbval --nbval-current-env tests notebooks

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# `make bench PARTS="gradient epoch"` runs some parts only.
bench: .venv-bench/ready
	cd benchmarks && ../$(BENCH_BIN)/python -m speed $(PARTS)

pins: $(READY)
	$(BIN)/python -m pip install --quiet uv
	echo '# Pinned from pyproject.toml with all extras. `make pins` renews it.' > requirements.new
	$(BIN)/uv pip compile --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml >> requirements.new
	mv requirements.new requirements.txt

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'tansig needs Python 3.11 or later: try make PYTHON=python3.11')"
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

.venv-bench/ready: pyproject.toml requirements.txt benchmarks/requirements.txt
	test -d .venv-bench || $(PYTHON) -m venv .venv-bench
	$(BENCH_BIN)/python -m pip install --quiet -r benchmarks/requirements.txt -e .
	touch $@
