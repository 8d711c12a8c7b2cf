"""Reading data files, the protocols, resuming a run, and the saved labels."""

import gzip
from importlib import import_module

import numpy as np
import pytest

from benchmarks import runner
from benchmarks.data import DataError, load
from benchmarks.protocols import lbe_draw, pusb_draw
from pulib.datasets import make_gaussians

TEXT = "a,b,y\n1.5,2,0\n3,-4e1,1\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        b'\n"a", b , y \n"1.5", 2,0\n,,\n3,-4e1,1.0',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "plain.csv").write_bytes(content)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(content))
    for name in "plain", "packed":
        X, y = load(tmp_path, name)
        assert (X.tolist(), y.tolist()) == ([[1.5, 2], [3, -40]], [0, 1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "has no set.csv.gz"),
        ("", "header"),
        (TEXT.replace(",", ";"), "header"),
        (TEXT.replace("a,", ","), "row index"),
        (TEXT.replace("3,", ","), "line 3"),
        (TEXT.replace("3,", "nan,"), "line 3"),
        (TEXT.replace(",0", ",2"), "line 2 has y = 2"),
        (TEXT.replace(",0", ",1"), "both classes"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "set.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        load(tmp_path, "set")


def test_protocols_draw_what_they_state(tmp_path):
    X, y, _ = make_gaussians(4000, random_state=0)
    table = np.column_stack([X, y])
    np.savetxt(
        tmp_path / "g.csv", table, delimiter=",", header="a,b,y", comments=""
    )
    draw = pusb_draw(tmp_path, "g", 0.2, 800, 0)
    counts = (
        draw.y[draw.s == 1].sum(),
        draw.y[draw.s == 0].sum(),
        draw.y_test.sum(),
    )
    assert counts == (400, 160, 200)
    assert not set(draw.X[:, 0]) & set(draw.X_test[:, 0])
    assert not draw.class_ran_out
    assert pusb_draw(tmp_path, "g", 0.8, 1600, 0).class_ran_out
    np.testing.assert_array_equal(
        pusb_draw(tmp_path, "g", 0.2, 800, 0).X, draw.X
    )
    draw = lbe_draw(tmp_path, "g", "near", 0.3, 0)
    assert (len(draw.s), draw.s.sum()) == (2400, round(0.3 * draw.y.sum()))


def test_an_interrupted_run_resumes_with_nothing_lost(tmp_path):
    path, jobs, ran = tmp_path / "squares.csv", runner.grid(n=range(5)), []

    def square(n):
        if len(ran) == 3 and "stop" not in ran:
            ran.append("stop")
            raise KeyboardInterrupt
        ran.append(n)
        return {"square": n * n}

    with pytest.raises(KeyboardInterrupt):
        runner.run(square, jobs, path, 1)
    path.write_text(path.read_text() + "4,1")  # half a line
    rows = runner.run(square, jobs, path, 1)
    assert ran == [0, 1, 2, "stop", 3, 4]
    assert [row["square"] for row in rows] == ["0", "1", "4", "9", "16"]


@pytest.mark.parametrize(
    ("file", "module", "names"),
    [
        ("find", "find", ["METHODS"]),
        ("lbe_boosting", "lbe_boosting", ["METHODS"]),
        ("pusb_protocol", "pusb_protocol", ["METHODS"]),
        ("rounds", "rounds", ["METHODS", "PEERS"]),
        ("textbook_lbe", "textbook", ["LBE_STEPS"]),
        ("textbook_pusb", "textbook", ["PUSB_STEPS"]),
    ],
)
def test_a_script_and_its_results_name_the_same_methods(file, module, names):
    """Otherwise a resumed run would save one method under two names."""
    pytest.importorskip("pandas")
    pytest.importorskip("lightgbm")
    script = import_module(f"benchmarks.{module}")
    in_script = {method for name in names for method in getattr(script, name)}
    rows = runner.read(runner.RESULTS / f"{file}.csv")
    assert {row["method"] for row in rows} == in_script
