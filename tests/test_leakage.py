"""Columns that would spoil a list are found, and honest ones left alone."""

from itertools import permutations
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from pulib.shortlist.screening.schema import ColumnOptions, screen_columns
from pulib.shortlist.table import TableRows
from tests.tables import customers, find, hidden_auc, warns

TABLE, S, Y = customers()
TABLE = TABLE[["spend", "age", "plan"]]
UNIFORM = np.random.default_rng(5).random(600)


@pytest.fixture(scope="module")
def clean():
    return find(TABLE, S)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Customer No", 70_000 + np.arange(600)),
        ("token", [str(UUID(int=7**45 + 3**70 * i)) for i in range(600)]),
        ("ref", [f"C-{i:05}" for i in range(600)]),
        ("accountId", np.sort(UNIFORM * 1e9).astype(int)),
        ("number", np.sort(UNIFORM * 1e9).astype(int)),
    ],
)
def test_an_id_in_a_sorted_table_is_set_aside(name, values):
    order = np.argsort(-S, kind="stable")
    table, s = TABLE.iloc[order], S[order]
    found = find(table.assign(**{name: values}), s)
    assert np.array_equal(found.scores, find(table, s).scores)
    assert f"Set aside {name!r}: an ID" in repr(found)
    assert ("spoilt the list" in repr(found)) != isinstance(values, list)
    assert name in found.shortlist()


@pytest.mark.parametrize(
    "copy",
    [
        S,
        np.where(S, "closed", "open"),
        np.where(S, UNIFORM, np.nan),
        S + UNIFORM / 2,
        pd.Series(pd.Timestamp("2024-01-01"), range(600)).where(S == 1),
    ],
)
def test_a_copy_of_the_label_is_set_aside(clean, copy):
    with warns("label-copy", "'status'"):
        found = find(TABLE.assign(status=copy), S)
    assert np.array_equal(found.scores, clean.scores)
    assert np.array_equal(found.score(TABLE), clean.score(TABLE))


def test_a_treatment_is_doubted_and_left_to_the_user(clean):
    table = TABLE.assign(treated=(S == 1) & (UNIFORM < 0.5))
    with warns("after-label", "'treated'"):
        found = find(table, S)
    assert found.columns["read as"]["treated"] == "numbers"
    assert np.array_equal(find(table, S, keep="treated").scores, found.scores)
    ignored = find(table, S, ignore="treated")
    assert np.array_equal(ignored.scores, clean.scores)


def test_a_word_that_marks_the_label_is_set_aside():
    table = customers()[0]
    table["note"] += np.where((S == 1) & (UNIFORM < 0.8), " confirmed", "")
    with warns("telltales", "['confirmed']"):
        found = find(table, S)
    assert hidden_auc(found.scores, S, Y) > 0.9


def test_whole_numbers_that_may_be_a_measurement_are_kept():
    whole = (1e10 + 1e6 * (TABLE.spend + UNIFORM)).astype("int64")
    with warns("possible-id", "'spend'"):
        found = find(TABLE.assign(spend=whole), S)
    assert hidden_auc(found.scores, S, Y) > 0.88
    told = find(TABLE.assign(spend=whole), S, kinds={"SPEND": "number"})
    assert np.array_equal(told.scores, found.scores)


def test_a_salary_in_whole_dollars_is_a_number(clean):
    found = find(TABLE.assign(spend=(40 * TABLE.spend).astype(int)), S)
    assert np.corrcoef(found.scores, clean.scores)[0, 1] > 0.98


def test_all_that_is_set_aside_on_a_guess_shares_one_warning(clean):
    odd = {
        "customer": 70_000 + np.arange(600),
        "visit_id": np.arange(600) // 3,
        "surname": ["n" + "".join(w) for w in permutations("rstuvw")][:600],
    }
    with warns("set-aside", f"ignore={[*odd]}") as heard:
        found = find(TABLE.assign(**odd), S)
    assert len(heard) == 1
    assert np.array_equal(found.scores, clean.scores)
    kinds = {"customer": "id", "visit_id": "number"}
    told = find(TABLE.assign(**odd), S, kinds=kinds, ignore="surname")
    read_as = told.columns["read as"]
    assert [*read_as[[*kinds]]] == ["set aside", "numbers"]


def test_keywords_need_no_spaces():
    rng = np.random.default_rng(0)
    lists = [[f"k{j}" for j in rng.integers(90, size=4)] for _ in S]
    tight, loose = (
        find(TABLE.assign(keys=[*map(mark.join, lists)]), S)
        for mark in (";", "; ")
    )
    assert tight.columns["read as"]["keys"] == "text"
    assert np.array_equal(tight.scores, loose.scores)


def test_among_mostly_labelled_rows_a_column_is_no_copy():
    X = np.random.default_rng(0).normal(size=(2020, 2))
    X[2000:, 0] -= 2
    found = find(X, np.arange(2020) < 2000, sampling="case-control")
    assert set(found.columns["read as"]) == {"numbers"}


def test_a_column_is_described_by_what_sets_the_labelled_apart():
    rng, s = np.random.default_rng(0), S == 1
    said = np.where(np.where(s, 0.95, 0.5) > UNIFORM, "the ", "")
    rare = np.where(rng.random(600) < np.where(s, 0.4, 0.01), "reminder ", "")
    table = pd.DataFrame(
        {
            "text": customers()[0].note.str[:23] + " " + said + rare,
            "middle": rng.normal(size=600).round(2) * np.where(s, 0.1, 1),
            "spend": TABLE.spend,
        }
    )
    told = find(table, s, keep=[*table]).columns["labelled against others"]
    assert told["text"].startswith("“reminder” in")
    assert " to " in told["middle"] and "median" not in told["middle"]
    middle = np.sort(TABLE.spend[s])[s.sum() // 2]
    assert told["spend"].startswith(f"median {middle:g}, against")


@pytest.mark.parametrize("named", [True, False])
def test_copies_of_labelled_rows_are_not_offered(named):
    table = (
        TABLE.assign(id=[f"F{i:04}" for i in range(600)]) if named else TABLE
    )
    both = pd.concat([table, table[S == 1][:9]], ignore_index=True)
    with warns("odd-rows", "9 unlabeled"):
        found = find(both, np.append(S, [0] * 9))
    assert sorted(found.shortlist(999).index) == [*np.flatnonzero(S == 0)]


def test_cases_that_only_agree_are_no_copies():
    coarse = TABLE.assign(spend=TABLE.spend // 200, age=TABLE.age // 5)
    assert len(find(coarse, S).shortlist(999)) == np.sum(S == 0)


def test_a_line_of_totals_is_not_offered():
    table = TABLE.assign(known=np.where(S, "yes", ""))
    table.loc[600] = [round(TABLE.spend.sum()), np.nan, "Total", ""]
    with warns("odd-rows", "row 602"):
        assert 600 not in find(table, "known").shortlist(999).index


def test_a_repeated_index_is_named_at_once(clean):
    with warns("repeated-index"):
        found = find(TABLE.set_axis(np.arange(600) % 300), S)
    assert np.array_equal(found.scores, clean.scores)


def test_blank_and_constant_columns_are_named(clean):
    found = find(TABLE.assign(empty=None, country="UK"), S)
    assert np.array_equal(found.scores, clean.scores)
    assert "Set aside 'empty': blank." in repr(found)
    assert "Set aside 'country': it has one value." in repr(found)


def test_a_row_number_that_says_nothing_is_not_said_to_predict():
    rows, aucs = np.arange(2000), []
    table = pd.DataFrame({"id": rows, "x": rows % 2})
    for rng in map(np.random.default_rng, range(20)):
        s = rng.random(2000) < 0.15
        sample = TableRows(s, np.ones(2000), rows, position=rows)
        schema = screen_columns(table, sample, ColumnOptions(), rng)
        aucs.append(schema.summary()["AUC alone"]["id"])
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.02)
