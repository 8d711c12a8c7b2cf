"""The page of errors and warnings, against the library's source."""

import ast
import re

import pytest

from booktools import execution, library, pages


def pattern(node):
    """Return a regular expression for the text that an expression makes."""
    match node:
        case ast.Constant(value=str(text)):
            return re.escape(text)
        case ast.JoinedStr(values=parts):
            return "".join(map(pattern, parts))
        case ast.BinOp(left=left, right=right):
            return pattern(left) + pattern(right)
    return ".+"


def doubts():
    for path in sorted(library.PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Call(
                    ast.Name("doubt"), [ast.Constant(kind), text, *_]
                ):
                    yield pytest.param(kind, pattern(text), id=kind)


@pytest.fixture(scope="module")
def printed():
    cells = execution.run("troubleshooting").cells
    return "\n".join(output.text for cell in cells for output in cell.outputs)


@pytest.mark.parametrize(("kind", "message"), [*doubts()])
def test_every_doubt_is_shown_with_its_code(printed, kind, message):
    if kind == "balanced-batches":  # it needs PyTorch, so the page quotes it
        quoted = " ".join(pages.text("troubleshooting").split())
        assert re.search(rf"{message.removesuffix('.+')}\[{kind}\]", quoted)
        return
    assert re.search(rf"Warning: {message} \[{kind}\]\n", printed)


@pytest.mark.parametrize("kind", sorted({doubt.id for doubt in doubts()}))
def test_a_code_leads_to_an_entry_that_shows_it(kind):
    cells = execution.run("troubleshooting").cells
    text = "\n".join(
        cell.source + "".join(o.text for o in cell.get("outputs", []))
        for cell in execution.filled("troubleshooting", cells).cells
    )
    assert f"| {{ref}}`{kind} <code-{kind}>` |" in text
    entry = text.split(f"(code-{kind})=\n### ")[1].split("\n##")[0]
    assert f"[{kind}]" in entry


def test_no_listed_kind_has_left_the_library():
    listed = re.findall(
        r"(?m)^\| \{ref\}`([a-z-]+) <", pages.text("troubleshooting")
    )
    assert set(listed) == {doubt.id for doubt in doubts()}
