PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: book test lab snapshots preview clean

book: $(VENV)/requirements.done
	rm -rf _build/html _build/.doctrees
	$(BIN)/jupyter-book build . --quiet --nitpick --warningiserror --keep-going

# The tests read the built book, whose chapters ran on one thread. nbval
# then runs them on two, against the same snapshots.
test: $(VENV)/requirements-dev.done book
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q \
		-n 2 --dist worksteal $(PYTEST_ARGS)
	OMP_NUM_THREADS=2 OPENBLAS_NUM_THREADS=2 $(BIN)/python -m pytest -q \
		--nbval --nbval-current-env tests/snapshots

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
