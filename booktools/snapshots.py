"""The executed scripts, without pictures, that nbval replays."""

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from booktools import execution, pages

FOLDER = pages.ROOT / "tests" / "snapshots"
_FIRST_CELL = "%cd -q ../../chapters"


def take(name: str) -> NotebookNode:
    cells = [new_code_cell(_FIRST_CELL), *execution.run(name).cells]
    for cell in cells:
        # No ids and one count keep the diffs small. nbval compares
        # nothing in a cell that has no count.
        del cell["id"]
        cell.execution_count = 1
        for output in cell.outputs:
            if "data" in output:
                output.metadata = {}
                output.data.pop("image/png", None)
                if is_slider(output):
                    del output.data["text/html"]
            if "execution_count" in output:
                output.execution_count = 1
    notebook = new_notebook(metadata={"kernelspec": pages.KERNEL})
    notebook.update(cells=cells, nbformat_minor=4)
    return notebook


def write(name: str) -> None:
    nbformat.write(take(name), FOLDER / f"{name}.ipynb")


def results(name: str) -> list[NotebookNode] | None:
    """Return a snapshot's cells, or None if it is missing or stale."""
    path = FOLDER / f"{name}.ipynb"
    cells = nbformat.read(path, 4).cells[1:] if path.exists() else []
    fresh = [cell.source for cell in cells] == execution.script(name)
    return cells if fresh else None


def is_slider(output: NotebookNode) -> bool:
    return 'class="pulib-slider"' in output.data.get("text/html", "")
