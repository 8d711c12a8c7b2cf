"""An answer goes to its row's key, whatever has happened to the table."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pulib import plan_audit
from pulib.shortlist.sheets.keys import RowKeys, cell_hashes
from tests.tables import customers, find, report, warns

CELLS, S, Y = customers(300)
CELLS = CELLS[["spend", "age", "plan"]].assign(fraud=S)
TABLE = CELLS.assign(customer_id=[f"C{i:04}" for i in range(300)])
ORDER = np.random.default_rng(0).permutation(300)


def filled(table, n=40, **options):
    """Return an answered round, after a trip through a CSV file."""
    rows = find(table, "fraud", **options).next_round(n)
    text = rows.assign(answer=Y[rows.index]).to_csv(index_label="row")
    return pd.read_csv(io.StringIO(text))


def assert_reaches_its_rows(sheet, table, **options):
    """The index says which row is which, and the search never sees it."""
    hidden = table.reset_index(drop=True)
    answers = find(hidden, "fraud", answers=sheet, **options).answers
    rows = table.index[answers >= 0]
    assert {*rows} == {*sheet.row} & {*table.index}
    assert np.array_equal(answers[answers >= 0], Y[rows])


def test_keys_are_the_same_in_every_release():
    """Users' sheets hold keys, so these must never change."""
    table = pd.DataFrame({"id": ["C1", "C2", "C2"], "a": [1.5, 2, None]})
    table["b"] = ["x y", "É", "3"]
    assert RowKeys(table, ["id"], ["a", "b"]).at([0, 1, 2]) == [
        "id-5c8b7c0124a56701",
        "row-1882f5a5ce0d23db",
        "row-f38d112d12e55e3e",
    ]
    matrix = sparse.csr_matrix([[0, 1.5], [2, 0]])
    assert RowKeys.of(matrix).at([0, 1]) == [
        "row-628e9a1bdd6fc256",
        "row-93a7196dd2d142a7",
    ]


@pytest.mark.parametrize(
    "alike",
    [
        ["007", 7, 7.0, " 7", "'7"],
        [0.1, np.float32(0.1), "0.10", 0.1 + 1e-16],
        [None, np.nan, "", "NA", pd.NaT],
        ["a\r\nb", "A\nb ", "a_x000D_\nb", "a_x005F_x000D_\nb"],
        [pd.Timestamp("2024-03-01"), "2024-03-01"],
        [4_000_100_000_000_001, "04000100000000001"],
    ],
)
def test_what_a_file_does_to_a_cell_keeps_its_hash(alike):
    hashes = {cell_hashes(pd.Series([cell]))[0] for cell in alike}
    others = pd.Series(["8", 0.2, "ab c", 4_000_100_000_000_000])
    assert len(hashes) == 1 and hashes.isdisjoint(cell_hashes(others))


@pytest.mark.parametrize("options", [{}, {"ignore": ["customer_id"]}])
def test_an_id_holds_when_every_cell_changes(options):
    later = TABLE.assign(spend=TABLE.spend + 1, age=40.0).iloc[ORDER]
    sheet = filled(TABLE, **options)
    for copy in sheet, sheet[["row", "customer_id", "answer"]]:
        assert_reaches_its_rows(copy, later, **options)


@pytest.mark.parametrize("with_keys", [True, False])
def test_without_an_id_the_cells_name_a_row(with_keys):
    sheet = filled(CELLS)
    sheet = sheet if with_keys else sheet.drop(columns="key")
    later = CELLS.iloc[ORDER].assign(fraud=lambda t: S[t.index])
    later.loc[sheet.row[sheet.answer], "fraud"] = 1
    assert_reaches_its_rows(sheet, later)
    assert_reaches_its_rows(sheet, later.astype(str), ignore=["age"])
    assert_reaches_its_rows(sheet, later.assign(branch=ORDER % 3))


def test_row_numbers_are_no_part_of_a_key():
    def exported(table):
        return table.assign(**{"Unnamed: 0": np.arange(len(table))})

    sheet = filled(exported(CELLS))
    assert_reaches_its_rows(sheet, exported(CELLS.iloc[ORDER]))


@pytest.mark.parametrize("repeats_at_first", [True, False])
def test_rows_that_share_an_id_keep_their_own_answers(repeats_at_first):
    listed = filled(TABLE).row
    other = np.setdiff1d(np.flatnonzero(S == 0), listed)[0]
    shared = TABLE.copy()
    shared.loc[other, "customer_id"] = TABLE.customer_id[listed[0]]
    sheet = filled(shared if repeats_at_first else TABLE)
    assert_reaches_its_rows(sheet, shared.iloc[ORDER])
    if repeats_at_first:  # the one that is left must not inherit the answer
        with warns("departed-rows"):
            assert_reaches_its_rows(sheet, shared.drop(index=listed[0]))


@pytest.mark.parametrize("ageing", [0, 1])
def test_ids_that_are_numbered_afresh_are_refused(ageing):
    sheet = filled(CELLS.assign(id=np.arange(300), days=ORDER % 50))
    later = CELLS.assign(days=ORDER % 50 + ageing).drop(index=200)
    later["id"] = np.arange(299)
    with pytest.raises(ValueError, match="numbered afresh"):
        find(later, "fraud", answers=sheet)


def test_the_column_that_s_was_made_from_is_no_part_of_a_key():
    sheet, later = filled(CELLS), CELLS.copy()
    later.loc[sheet.row[sheet.answer], "fraud"] = 1
    s = later.fraud.to_numpy()
    found = find(later, s, ignore=["fraud"], answers=sheet)
    assert np.array_equal(found.answers[sheet.row], sheet.answer)


@pytest.mark.parametrize("had_them", [True, False])
def test_the_table_may_gain_or_lose_columns_named_like_ours(
    had_them, tmp_path
):
    with_them = TABLE.assign(answer=ORDER % 2, round=ORDER % 7, draw="home")
    then, now = (with_them, TABLE) if had_them else (TABLE, with_them)
    found = find(then, "fraud")
    rows = found.next_round(40)
    if had_them:
        with pytest.raises(ValueError, match="belong in.*'pulib answer'"):
            found.with_answers(rows.assign(answer=Y[rows.index]))
    rows["pulib answer" if had_them else "answer"] = Y[rows.index]
    rows.to_excel(tmp_path / "round-1.xlsx")
    later = find(now, "fraud", answers=tmp_path)
    assert np.array_equal(later.answers[rows.index], Y[rows.index])
    assert later.write_round(tmp_path).name == "round-2.xlsx"


def test_a_departed_row_is_mentioned_once_and_still_counts(tmp_path):
    found = find(TABLE, "fraud")
    rows = found.next_round(40)
    rows.assign(answer=Y[rows.index]).to_excel(tmp_path / "round-1.xlsx")
    before = found.with_answers(tmp_path)
    with warns("departed-rows", *rows.customer_id[:2]) as heard:
        after = find(TABLE.drop(rows.index[:2]), "fraud", answers=tmp_path)
        assert after.write_round(tmp_path).name == "round-2.xlsx"
    assert len(heard) == 1
    assert repr(after).splitlines()[2] == repr(before).splitlines()[2]
    assert "still count: 2" in after.stopping().sentence


def test_flagging_the_finds_changes_no_count_curve_or_verdict(tmp_path):
    def work(table):
        return find(table, "fraud", prior=0.4, answers=tmp_path)

    def facts(found):
        page = report(found)
        curve = page[page.index("<polyline") :].partition("</svg>")[0]
        counts = found.hidden, [*found.labelled], found.stopping().pvalue
        return (
            found.scores.tolist(),
            repr(found),
            curve,
            counts,
            np.nan_to_num(found.answers).tolist(),
        )

    table = TABLE.copy()
    for day in range(5):
        found = work(table)
        if day == 3:
            plan = plan_audit("fraud", 30, scores=found, random_state=0)
            plan.to_excel(tmp_path / "audit.xlsx")
            sheet = plan.sheet().assign(answer=Y[plan.rows])
        else:
            sheet = found.next_round(40)
            sheet["answer"] = Y[sheet.index]
        sheet.to_excel(tmp_path / f"day {day}.xlsx")
        table.loc[work(table).answers == 1, "fraud"] = 1
        assert facts(work(table)) == facts(work(TABLE))
    assert work(table).probabilities is not None


def test_a_copy_of_the_label_is_still_seen_when_it_follows_the_flags():
    sheet = filled(TABLE)
    later = TABLE.copy()
    later.loc[sheet.row[sheet.answer], "fraud"] = 1
    later["loss"] = later.fraud * later.spend
    with warns("label-copy", "'loss'"):
        found = find(later, "fraud", answers=sheet)
    first_screen = report(found).partition("<h2>")[0]
    assert "“loss”" in first_screen and "copy of the label" in first_screen


def test_a_search_goes_on_when_only_its_own_finds_are_flagged():
    sheet = filled(TABLE)
    later = TABLE[S == 0].copy()
    later.loc[sheet.row[sheet.answer], "fraud"] = 1
    assert_reaches_its_rows(sheet, later, keep=["spend"])
