"""Rewrite the roles and directives of MyST text, leaving code alone."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

_FENCE = re.compile(
    r"^(?P<indent> *)(?P<fence>`{3,}|:{3,})(?P<info>[^`\n]*)\n"
    r"(?P<body>.*?)^(?P=indent)(?P=fence) *$",
    re.MULTILINE | re.DOTALL,
)
_CODE_SPAN = re.compile(r"(?:\{([\w:-]+)\})?(`+)(.+?)\2", re.DOTALL)
_OPTION = re.compile(r":([\w-]+): *(.*)\n")


@dataclass
class Directive:
    name: str
    argument: str
    options: dict[str, str]
    body: str

    def __str__(self) -> str:
        options = "".join(f":{k}: {v}\n" for k, v in self.options.items())
        head = f"{{{self.name}}} {self.argument}"
        return fenced(head, f"{options}\n{self.body}")


def fenced(info: str, body: str) -> str:
    """Wrap body in a fence longer than any inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{info}\n{body.rstrip()}\n{fence}"


def rewrite(
    text: str,
    prose: Callable[[str], str],
    directive: Callable[[Directive], str] = str,
) -> str:
    """Map each run of prose and each directive, innermost first."""
    pieces, end = [], 0
    for block in _FENCE.finditer(text):
        pieces.append(prose(text[end : block.start()]))
        end = block.end()
        head = re.match(r"\{([\w:-]+)\} *(.*)", block["info"])
        if not head:
            pieces.append(block[0])
            continue
        body, options = textwrap.dedent(block["body"]), {}
        while option := _OPTION.match(body):
            options[option[1]], body = option[2], body[option.end() :]
        argument = prose(head[2])
        body = rewrite(body, prose, directive).strip("\n")
        new = directive(Directive(head[1], argument, options, body))
        pieces.append(textwrap.indent(new, block["indent"]))
    return "".join([*pieces, prose(text[end:])])


def prose_of(text: str) -> str:
    """Return text without its plain code blocks."""
    return _FENCE.sub(lambda b: b[0] if b["info"][:1] == "{" else "", text)


def rewrite_roles(prose: str, role: Callable[[str, str], str | None]) -> str:
    """Replace each role by role(name, content), unless that is None."""

    def replace(span: re.Match[str]) -> str:
        new = role(span[1], " ".join(span[3].split())) if span[1] else None
        return span[0] if new is None else new

    return _CODE_SPAN.sub(replace, prose)


def roles(text: str) -> list[tuple[str, str]]:
    """Return the name and content of each role in text."""
    found: list[tuple[str, str]] = []
    rewrite(text, lambda p: rewrite_roles(p, lambda *r: found.append(r)))
    return found


def split_target(content: str) -> tuple[str, str]:
    """Split "words <target>"; the words are empty if there are none."""
    both = re.fullmatch(r"(.+?) *<(.+)>", content)
    return (both[1], both[2]) if both else ("", content)
