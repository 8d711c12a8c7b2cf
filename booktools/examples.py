"""Give a docstring's example the imports that doctest takes for granted."""

import ast
import doctest

from booktools import library


def completed(lines: list[str]) -> list[str]:
    """Return a docstring's lines, so that its example runs when copied."""
    examples = doctest.DocTestParser().get_examples("\n".join(lines))
    if not examples:
        return lines
    nodes = [*ast.walk(ast.parse("".join(e.source for e in examples)))]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    known = {n.asname or n.name for n in nodes if isinstance(n, ast.alias)}
    known |= {n.id for n in names if isinstance(n.ctx, ast.Store)}
    imports = {"np": "import numpy as np", "torch": "import torch"}
    for entry in library.entries():
        module, _, name = entry.name.rpartition(".")
        imports.setdefault(name, f"from {module} import {name}")
    missing = ({node.id for node in names} - known) & set(imports)
    first, indent = examples[0].lineno, " " * examples[0].indent
    added = [f"{indent}>>> {imports[name]}" for name in sorted(missing)]
    return [*lines[:first], *added, *lines[first:]]
