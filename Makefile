PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NBVAL_THREADS ?= 1

# The matrices here are small: more threads only wait for each other.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1

.PHONY: book test lab snapshots preview clean

book: $(VENV)/requirements.done
	rm -rf _build/html _build/.doctrees
	$(BIN)/jupyter-book build . --quiet --nitpick --warningiserror --keep-going

# The tests read the built book, and compare its outputs with the snapshots.
test: $(VENV)/requirements-dev.done book
	$(BIN)/python -m pytest -q -n 2 --dist worksteal $(PYTEST_ARGS)
	OMP_NUM_THREADS=$(NBVAL_THREADS) OPENBLAS_NUM_THREADS=$(NBVAL_THREADS) \
	$(BIN)/python -m pytest -q --nbval --nbval-current-env tests/snapshots \
		-n $(if $(filter 1,$(NBVAL_THREADS)),2,0) --dist loadfile

lab: $(VENV)/requirements-lab.done
	$(BIN)/python -m booktools notebooks
	$(BIN)/jupyter lab notebooks/index.ipynb --ServerApp.root_dir=. $(LAB_ARGS)

snapshots: $(VENV)/requirements.done
	$(BIN)/python -m booktools snapshots $(CHAPTER)

preview: $(VENV)/requirements-dev.done
	$(BIN)/python -m booktools preview $(CHAPTER)

clean:
	rm -rf _build

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	"Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.done: %.txt requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@
