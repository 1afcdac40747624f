PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# `make accuracy` keeps what each run prints, and does only those that are missing from this folder.
TABLES = build/accuracy
SCRIPTS = $(wildcard benchmarks/*_accuracy.py benchmarks/*_paper.py) \
	benchmarks/relay_life_paper_speed.py benchmarks/track_circuit_model.py benchmarks/trackside_flown.py
ASSETS = bearing relay-sound relay-life track-circuit power-equipment

.PHONY: demo test docs bench accuracy

demo: $(VENV)/installed
	$(BIN)/lineside demo

test: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto

docs: $(VENV)/installed-docs
	$(BIN)/mkdocs build

bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/speed.py

accuracy: $(SCRIPTS:benchmarks/%.py=$(TABLES)/%.md) $(ASSETS:%=$(TABLES)/%-reproduce.txt)

$(TABLES)/%.md: benchmarks/%.py | $(VENV)/installed-dev $(VENV)/installed-bench $(TABLES)
	$(if $(LINESIDE_DATA),,$(error LINESIDE_DATA must name the folder of public recordings))
	$(BIN)/python $< > $@.part && mv $@.part $@

$(TABLES)/%-reproduce.txt: | $(VENV)/installed-dev $(TABLES)
	$(BIN)/lineside $* reproduce --out $(TABLES)/$* > $@.part && mv $@.part $@

$(TABLES):
	mkdir -p $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.PRECIOUS: $(VENV)/installed-%
$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
