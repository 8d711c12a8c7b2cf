"""Imports within pulib point one way."""

import ast
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import pulib

LAYERS = [
    "core",
    "solvers",
    "doubts extras threads",
    "inputs",
    "tables",
    "estimators",
    "metrics datasets torch",
    "diagnostics",
    "style sliders plots",
    "experiments",
    "shortlist",
    "_stored __init__",
    "textbook",  # so that the library cannot import it
    "exercises",
]
DEPTH = {name: i for i, names in enumerate(LAYERS) for name in names.split()}
ROOT = Path(pulib.__file__).parent


def dotted(path):
    parts = path.relative_to(ROOT.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


SOURCES = {dotted(path): path for path in sorted(ROOT.rglob("*.py"))}


def imported(module):
    """Yield the modules that it imports, even inside its functions."""
    path = SOURCES[module]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            source = resolve_name(relative, dotted(path.parent))
            for alias in node.names:
                inner = f"{source}.{alias.name}"
                yield inner if inner in SOURCES else source


def own(module):
    return {name for name in imported(module) if name.split(".")[0] == "pulib"}


def depth(module):
    return DEPTH[f"{module}.__init__".split(".")[1]]


@pytest.mark.parametrize("module", SOURCES)
def test_a_module_imports_from_its_own_layer_or_earlier_ones(module):
    assert own(module) <= set(SOURCES), "an import by an old path"
    assert [name for name in own(module) if depth(name) > depth(module)] == []


def test_core_needs_only_numpy_and_scipy():
    core = [module for module in SOURCES if depth(module) == 0]
    used = {name.split(".")[0] for m in core for name in imported(m)}
    assert used - sys.stdlib_module_names == {"numpy", "scipy", "pulib"}


def test_no_imports_go_round_in_a_circle():
    TopologicalSorter({module: own(module) for module in SOURCES}).prepare()


def test_the_top_level_stays_small():
    assert len(list(ROOT.glob("*.py"))) <= 12
