"""Find and read the book's pages."""

import re
from pathlib import Path

import yaml
from myst_nb.core.read import read_myst_markdown_notebook
from nbformat import NotebookNode

ROOT = Path(__file__).resolve().parents[1]
CHAPTERS = ROOT / "chapters"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


class BookError(Exception):
    """A page breaks one of the rules in chapters/contributing.md."""


def listed() -> list[str]:
    """Return the names of the pages in _toc.yml, in order."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
    files = [page["file"] for p in toc["parts"] for page in p["chapters"]]
    return [Path(file).name for file in [toc["root"], *files]]


def find(prefix: str) -> str:
    """Return the name of the one page that starts with prefix."""
    found = [p.stem for p in CHAPTERS.glob(f"{Path(prefix).stem}*.md")]
    if len(found) != 1:
        raise BookError(f"{prefix!r} matches {len(found)} pages, not one.")
    return found[0]


def text(name: str) -> str:
    return (CHAPTERS / f"{name}.md").read_text("utf-8")


def read(name: str) -> NotebookNode:
    notebook = read_myst_markdown_notebook(text(name))
    notebook.metadata = {
        "kernelspec": KERNEL,
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    return notebook


def has_code(name: str) -> bool:
    return any(cell.cell_type == "code" for cell in read(name).cells)


def number(name: str) -> str:
    """Return "2." for 02_pu_risk, and "" for a page with no number."""
    digits = re.match(r"\d+", name)
    return f"{int(digits[0])}." if digits else ""


def title(name: str) -> str:
    return re.findall(r"^# (.+)", text(name), re.MULTILINE)[0]
