"""Imports within pulib point one way."""

import ast
import sys
from pathlib import Path

import pulib

LAYERS = {
    "mathematics": "_types losses risks design objective kernels thresholds "
    "network samples criteria features",
    "training": "newton clipped descent cross_validation _wrapped factors em",
    "estimators and tools": "_checks _base _risk_fit _basis_fit _network_fit "
    "_risk_classifier _ranker pusb drsb upu ldce _label_model elkan_noto swap "
    "_propensity_fit lbe sarem prior scar metrics sensitivity choice datasets "
    "torch",
    "figures": "style sliders plots",
}
ORDER = [name for layer in LAYERS.values() for name in layer.split()]
SOURCES = {p.stem: p for p in Path(pulib.__file__).parent.glob("*.py")}


def imported(name):
    for node in ast.walk(ast.parse(SOURCES[name].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_module_imports_only_earlier_ones():
    assert sorted([*ORDER, "__init__"]) == sorted(SOURCES)
    for i, name in enumerate(ORDER):
        parts = [path.split(".") for path in imported(name)]
        assert {p[1] for p in parts if p[0] == "pulib"} <= set(ORDER[:i]), name


def test_mathematics_needs_only_numpy_and_scipy():
    allowed = {"numpy", "scipy", "pulib", *sys.stdlib_module_names}
    for name in LAYERS["mathematics"].split():
        assert {path.split(".")[0] for path in imported(name)} <= allowed, name
