"""Read pulib's source and public names, without importing it."""

import ast
import functools
import re
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from booktools import pages
from booktools.pages import BookError

PACKAGE = pages.ROOT / "pulib"
_SECTION = re.compile(r'\s*\n *[A-Z][\w ]+\n *-{3,}\n.*?(?=""")', re.DOTALL)


class Entry(NamedTuple):
    """A public class or function."""

    name: str  # dotted, as a user imports it
    file: str  # where it is defined, from the root of the repository
    node: Any

    @property
    def kind(self) -> str:
        return "class" if isinstance(self.node, ast.ClassDef) else "function"


class Module(NamedTuple):
    name: str
    summary: str
    entries: list[Entry]


def _parse(path: Path) -> ast.Module:
    return ast.parse(path.read_text("utf-8"))


def _definitions(scope: Any) -> dict[str, Any]:
    kinds = ast.ClassDef | ast.FunctionDef
    return {node.name: node for node in scope.body if isinstance(node, kinds)}


def where(path: Path) -> str:
    """Return a source file's path from the root of the repository."""
    return path.resolve().relative_to(pages.ROOT.resolve()).as_posix()


def _dotted(path: Path) -> str:
    name = where(path).removesuffix(".py").removesuffix("/__init__")
    return name.replace("/", ".")


def shown_source(path: Path, names: str | None) -> str:
    """Return the named objects, each docstring cut at its first section.

    With no names, return the whole file, uncut.
    """
    if not path.is_file():
        raise BookError(f"{{literalinclude}}: there is no file {path}.")
    lines, pieces = path.read_text("utf-8").splitlines(), []
    if names is None:
        return "\n".join(lines)
    for name in names.replace(",", " ").split():
        node: Any = _parse(path)
        for part in name.split("."):
            node = _definitions(node).get(part)
            if node is None:
                raise BookError(f"{path.name} does not define {name}.")
        first = min(n.lineno for n in [node, *node.decorator_list])
        source = "\n".join(lines[first - 1 : node.end_lineno])
        pieces.append(_SECTION.sub("", textwrap.dedent(source)))
    return "\n\n\n".join(pieces)


def language(path: Path) -> str:
    return "python" if path.suffix == ".py" else "text"


def _exported(tree: ast.Module) -> list[str]:
    for node in tree.body:
        match node:
            case ast.Assign(targets=[ast.Name(id="__all__")]):
                return ast.literal_eval(node.value)
    return []


def source_files() -> list[Path]:
    """Return the package's files, without JupyterLab's hidden copies."""
    paths = sorted(PACKAGE.rglob("*.py"), key=lambda p: (len(p.parts), p))
    return [path for path in paths if not path.parent.name.startswith(".")]


@functools.cache
def modules() -> list[Module]:
    """Return pulib, then each public module that adds names of its own."""
    # _stored/ has old classes under the same names as today's.
    current = [p for p in source_files() if p.parent.name != "_stored"]
    trees = {path: _parse(path) for path in current}
    top, found = _exported(trees[PACKAGE / "__init__.py"]), []
    for path, tree in trees.items():
        module, entries = _dotted(path), []
        for name in _exported(tree):
            if module != "pulib" and name in top:
                continue
            # Its own definition, or else that of the module that exports it.
            homes = [path, *(p for p in trees if name in _exported(trees[p]))]
            for home in [*homes, *trees]:
                if node := _definitions(trees[home]).get(name):
                    entries.append(
                        Entry(f"{module}.{name}", where(home), node)
                    )
                    break
        if entries:
            summary = (ast.get_docstring(tree) or "").split("\n\n")[0]
            found.append(Module(module, " ".join(summary.split()), entries))
    return found


def is_ours(member: Any) -> bool:
    """Tell pulib's members from those of scikit-learn or Python."""
    home = getattr(getattr(member, "fget", member), "__module__", None)
    return (home or "").startswith("pulib")


def entries() -> list[Entry]:
    return [entry for module in modules() for entry in module.entries]
