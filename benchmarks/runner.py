"""Run many small jobs with joblib, and resume after an interruption.

A job is a dict of keyword arguments. Its results file has a row for each
finished job: the arguments, then what the job returned. A job that is
already in the file is not run again.
"""

import argparse
import csv
import os
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.data import DataError, load

RESULTS = Path(__file__).parent / "results"
Row = dict[str, Any]


def arguments(
    doc: str | None,
    *,
    seeds: int,
    sets: Sequence[str] = (),
    files: Sequence[str] = (),
) -> argparse.Namespace:
    """Parse the options that all benchmarks share, and check the data."""
    parser = argparse.ArgumentParser(description=doc)
    add = parser.add_argument
    if sets or files:
        add("data", type=Path, help="the folder of NAME.csv.gz files")
    if sets:
        add("--sets", nargs="+", default=list(sets), choices=sets)
    add("--seeds", type=int, default=seeds, help="repeats of each cell")
    add("--jobs", type=int, default=-1, help="processes (default: all cores)")
    add("--out", type=Path, default=RESULTS, help="the folder for results")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    for name in files:
        if not (options.data / name).is_file():
            parser.error(f"{options.data} has no {name}.")
    try:
        for name in options.sets if sets else ():
            load(options.data, name)
    except DataError as error:
        parser.error(str(error))
    return options


def require(*modules: str) -> None:
    """Stop with the remedy if a package to compare with is missing."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise SystemExit(
            f"This benchmark needs {', '.join(missing)}: run "
            "pip install -r benchmarks/requirements.txt"
        )


def grid(**choices: Iterable[Any]) -> list[Row]:
    """Return every combination; the first argument varies slowest."""
    return [
        dict(zip(choices, values, strict=True))
        for values in product(*choices.values())
    ]


def run(
    work: Callable[..., Row], jobs: Sequence[Row], path: Path, n_jobs: int
) -> list[Row]:
    """Run the jobs that `path` lacks; return all its rows, as text."""
    if not jobs:
        return read(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        # An interruption can leave half a line, whose job is run again.
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    rows = read(path)
    keys = list(jobs[0])
    columns = list(rows[0]) if rows else None
    done = {tuple(row[k] for k in keys) for row in rows}
    left = [j for j in jobs if tuple(str(j[k]) for k in keys) not in done]
    if len(left) < len(jobs):
        print(f"{path}: keeping {len(jobs) - len(left)} finished jobs.")
    finished = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(
        delayed(_on_one_thread)(work, job) for job in left
    )
    with path.open("a" if rows else "w", newline="", encoding="utf-8") as file:
        for row in tqdm(finished, total=len(left), desc=path.stem):
            writer = csv.DictWriter(file, columns or row, lineterminator="\n")
            if columns is None:
                columns = list(row)
                writer.writeheader()
            writer.writerow(row)
            file.flush()
    return read(path)


def read(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _on_one_thread(work: Callable[..., Row], job: Row) -> Row:
    """Run a job; return its arguments and its results, to four digits."""
    with threadpool_limits(1):
        result = work(**job)
    return job | {
        name: f"{value:.4g}" if isinstance(value, float) else value
        for name, value in result.items()
    }
