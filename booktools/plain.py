"""Rewrite a page's prose as plain Markdown, which JupyterLab can show."""

import functools
import itertools
import re
import textwrap

from booktools import (
    citations,
    library,
    links,
    pages,
    reading,
    reference,
    syntax,
)
from booktools.pages import BookError
from booktools.syntax import Directive

ATTEMPT = "attempt"  # marks a solution, before which the reader has a try
_SOLUTION = "<details><summary>Solution</summary>\n"
_EQUATION = re.compile(r"\$\$ *\(([\w:-]+)\) *$", re.MULTILINE)
_MATH = re.compile(r"(\$\$?)[^$`]+\1")
_SECTION = re.compile(r"^\(([\w:-]+)\)=\n+(#+ (.+))", re.MULTILINE)


@functools.cache
def equation_numbers(name: str) -> dict[str, str]:
    labels = _EQUATION.findall(syntax.prose_of(pages.text(name)))
    prefix = pages.number(name)
    return {label: f"{prefix}{i}" for i, label in enumerate(labels, 1)}


def _quote_block(text: str) -> str:
    # JupyterLab would take a ">" inside a formula for part of it.
    text = _MATH.sub(lambda math: " ".join(math[0].split()), text)
    return textwrap.indent(text, "> ", lambda line: True)


def _glossary(body: str) -> str:
    def head(term: re.Match[str]) -> str:
        return f"{links.target('term', term[0])}**{term[0]}**:"

    return re.sub(r"(?m)^ +", "", re.sub(r"(?m)^\S.*", head, body))


class Converter:
    """Rewrites one page's prose, in order, and refuses what it cannot.

    A link to a missing target is left for Sphinx to report.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.others = [name, *pages.listed()]
        self.exercises = itertools.count(1)
        self.in_solution = False

    def markdown(self, text: str) -> str:
        return syntax.rewrite(text, self.prose, self.directive).strip()

    def prose(self, text: str) -> str:
        numbers = equation_numbers(self.name)
        text = _EQUATION.sub(lambda m: f"\\tag{{{numbers[m[1]]}}}\n$$", text)
        text = _SECTION.sub(
            lambda m: links.target("section", m[1]) + m[2], text
        )
        return syntax.rewrite_roles(text, self.role)

    def role(self, name: str, content: str) -> str:
        words, target = syntax.split_target(content)
        match name.split(":"):
            case ["doc"]:
                known = target in self.others
                return links.page(target, words) if known else words or target
            case ["chapter" | "Chapter"]:
                return links.page(content, pages.mention(name, content))
            case ["ref"]:
                for page in self.others:
                    for label, _, title in _SECTION.findall(pages.text(page)):
                        if label == target:
                            return links.to(
                                words or title, page, "section", label
                            )
                return words or target
            case ["eq"]:
                numbers = map(equation_numbers, self.others)
                found = (n[target] for n in numbers if target in n)
                return f"({next(found, target)})"
            case ["term"]:
                return links.to(words or target, "glossary", "term", target)
            case ["cite", "t"]:
                return citations.cite(content, "{} ({})")
            case ["cite", "p"]:
                return f"({citations.cite(content, '{}, {}')})"
            case ["py", _]:
                return reference.link(target, words)
        raise BookError(f"{self.name}: the role {{{name}}} is not supported.")

    def directive(self, block: Directive) -> str:
        match block.name:
            case "note" | "tip" | "warning":
                body = f"{block.argument} {block.body}".strip()
                return _quote_block(f"**{block.name.title()}**\n\n{body}")
            case "admonition":
                return _quote_block(f"**{block.argument}**\n\n{block.body}")
            case "exercise":
                number = f"{pages.number(self.name)}{next(self.exercises)}"
                title = f"Exercise {number}. {block.argument}".strip()
                return _quote_block(f"**{title}**\n\n{block.body}")
            case "solution-start" if not self.in_solution:
                self.in_solution = True
                return f"{links.cell(ATTEMPT)}{_SOLUTION}"
            case "solution-end" if self.in_solution:
                self.in_solution = False
                return f"\n</details>{links.cell()}"
            case "literalinclude" if set(block.options) <= {"pyobject"}:
                path = pages.CHAPTERS / block.argument
                names = block.options.get("pyobject")
                source = library.shown_source(path, names)
                where = f"From [`{library.where(path)}`]({block.argument}):"
                shown = syntax.fenced(library.language(path), source)
                return f"{where}\n\n{shown}"
            case "reading-times":
                return reading.table(block, links.page)
            case "glossary":
                return _glossary(block.body)
            case "bibliography":
                return citations.bibliography()
            case "api":
                return reference.markdown()
        raise BookError(
            f"{self.name}: {{{block.name}}} is not supported here. "
            "See chapters/contributing.md."
        )
