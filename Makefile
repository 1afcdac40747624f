PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# `make accuracy` and `make bench` keep what each script prints, and run only those that are missing
# from their folder. Then they put the tables in the manual.
ACCURACY = $(patsubst benchmarks/%.py,build/accuracy/%.md,\
	$(wildcard benchmarks/*_accuracy.py benchmarks/*_paper.py))
SPEED = $(patsubst benchmarks/%.py,build/speed/%.md,$(wildcard benchmarks/*speed.py))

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

bench: $(SPEED)
	$(BIN)/python benchmarks/publish.py $^

accuracy: $(ACCURACY)
	$(BIN)/python benchmarks/publish.py $^

build/speed/%.md: benchmarks/%.py | $(VENV)/installed-bench
	mkdir -p $(@D) && $(BIN)/python $< > $@.part && mv $@.part $@

build/accuracy/%.md: benchmarks/%.py | $(VENV)/installed-dev $(VENV)/installed-bench
	$(if $(LINESIDE_DATA),,$(error LINESIDE_DATA must name the folder of public recordings))
	mkdir -p $(@D) && $(BIN)/python $< > $@.part && mv $@.part $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.PRECIOUS: $(VENV)/installed-%
$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
