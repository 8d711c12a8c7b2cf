"""The file in which `compare` keeps its finished runs."""

import csv
import os
from pathlib import Path
from typing import Any

from pulib.experiments.methods import METRICS

# The columns that say which draw a row is about. A protocol has some of them.
DRAW_COLUMNS = (
    "protocol",
    "dataset",
    "labelling",
    "share",
    "prior",
    "n_unlabeled",
    "seed",
)
COLUMNS = ("fingerprint", *DRAW_COLUMNS, "method", *METRICS, "warnings")
HEADER = ",".join(COLUMNS).encode()


def open_results(path: Path) -> dict[str, dict[str, Any]]:
    """Return the stored outcomes by fingerprint, or start a new file."""
    content = path.read_bytes() if path.exists() else b""
    if not content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(HEADER + b"\n")
        return {}
    # An interruption can leave half a line at the end, whose run is repeated.
    whole_lines = content[: content.rfind(b"\n") + 1]
    if whole_lines.splitlines()[:1] != [HEADER]:
        raise FileExistsError(
            f"{path} is not a results file of compare, and was left as it is. "
            "Choose another name."
        )
    try:
        lines = whole_lines.decode("utf-8").splitlines(keepends=True)
        rows = csv.DictReader(lines)
        stored = {row["fingerprint"]: _outcome(row) for row in rows}
    except (ValueError, TypeError, csv.Error) as error:
        raise ValueError(
            f"{path} has a damaged line ({error}). Delete that line, or "
            "choose another name."
        ) from error
    if len(whole_lines) < len(content):
        os.truncate(path, len(whole_lines))
    return stored


def _outcome(row: dict[str, str]) -> dict[str, Any]:
    metrics = {name: float(row[name]) for name in METRICS}
    return metrics | {"warnings": row["warnings"] or "", "failure": ""}


def append_result(path: Path, row: dict[str, Any]) -> None:
    """Add one finished run to the file."""
    with path.open("a", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, COLUMNS, extrasaction="ignore", lineterminator="\n"
        )
        writer.writerow(row)
