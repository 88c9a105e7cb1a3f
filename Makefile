PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/installed
LONG := -o faulthandler_timeout=3600

.PHONY: install demo test lint test-slow test-faults test-slurm test-conda test-install slurm-start slurm-stop test-gpu bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python -m avlearn.demo demo
	$(BIN)/snakemake --directory demo --cores $(CORES)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakemake --lint

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: $(INSTALLED)
	$(BIN)/pytest $(LONG) -m slow

test-faults: $(INSTALLED)
	$(BIN)/python tests/faults.py

slurm-start slurm-stop:
	tests/slurm.sh $(@:slurm-%=%)

test-slurm: $(INSTALLED) slurm-start
	$(BIN)/pytest $(LONG) -m slurm; status=$$?; tests/slurm.sh stop; exit $$status

test-conda: $(INSTALLED)
	$(BIN)/pytest $(LONG) -m conda

test-install: $(INSTALLED)
	$(BIN)/pytest $(LONG) -m install

test-gpu: $(INSTALLED)
	PYTHON=$(BIN)/python benchmarks/gpu.sh --minutes 30

bench: $(INSTALLED)
	$(BIN)/python benchmarks/decoding.py speed
	$(BIN)/python benchmarks/feeding.py
	$(BIN)/python benchmarks/extraction.py
	$(BIN)/python benchmarks/flow.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/detection.py fisher
	$(BIN)/python benchmarks/interfaces.py predict
	$(BIN)/python benchmarks/interfaces.py relabel
	$(BIN)/python benchmarks/interfaces.py overhead
	$(BIN)/python benchmarks/report_page.py
