"""Files for spreadsheets: the shortlist, and an audit's sheet and answers."""

import csv
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from pulib import plan_audit
from tests.tables import customers, find, warns

TABLE, S, Y = customers()
TABLE.insert(0, "customer", [f"{i:06}" for i in range(700, 100, -1)])
FORMULAS = ["=1+1", "+44 20", "-x", "@SUM(A1)", " =A1", "\t=A1"]
pytestmark = pytest.mark.filterwarnings("ignore:.*digit-codes")


@pytest.fixture(scope="module")
def found():
    return find(TABLE, S)


@pytest.fixture
def plan(found):
    return plan_audit(S, 60, scores=found, random_state=0)


def filled(plan):
    return plan.sheet().assign(answer=np.where(Y[plan.rows], "yes", "no"))


@pytest.mark.parametrize("writer", ["shortlist", "audit"])
def test_text_stays_text_and_numbers_stay_numbers(tmp_path, writer):
    table = pd.DataFrame(
        {"loss": -TABLE.spend, "=cmd": FORMULAS * 100, "town": 'Zürich, "N"'}
    ).set_index(pd.Index([f"-{i}x" for i in range(600)], name="@key"))
    found, path = find(table, S), tmp_path / "out.csv"
    if writer == "audit":
        plan_audit(S, 100, scores=found, random_state=0).to_csv(path)
    else:
        found.to_csv(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert len(rows) == 100
    assert {row["'=cmd"] for row in rows} == {"'" + f for f in FORMULAS}
    for row in rows:
        assert row["loss"] == table.loss[row["'@key"].removeprefix("'")]
        assert row["'@key"][0] == "'" and row["town"] == 'Zürich, "N"'


def test_the_sheet_has_the_users_columns_and_no_hint(plan, found):
    sheet = plan.sheet()
    assert set(sheet) == {"position", "answer", "key", *TABLE}
    assert list(sheet.customer) == list(TABLE.customer[plan.rows])
    assert sheet.answer.isna().all()
    assert abs(np.corrcoef(found.scores[plan.rows], range(60))[0, 1]) < 0.35


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_sheet_comes_back_untidy_through_a_file(plan, tmp_path, separator):
    path, stored = tmp_path / "audit.csv", pickle.dumps(plan)
    plan.to_csv(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    rng, at = np.random.default_rng(0), header.index("answer")
    words = [["No", " n", "FALSE", "0", "no. "], ["yes ", "Y", "TRUE", "1"]]
    for row in rows:
        row[at] = rng.choice(words[int(Y[int(row[0])])])
        row[1] = row[1].lstrip("0")  # as a spreadsheet does to 000123
    rows = [rows[i] for i in rng.permutation(60)] + [rows[0]]
    header[at] = " Answer"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        blanks = [[""] * len(header)] * 3
        csv.writer(file, delimiter=separator).writerows(
            [header, *rows, *blanks]
        )

    audit = pickle.loads(stored).complete(pd.read_csv(path, sep=separator))
    clean = plan.complete(Y[plan.rows])
    assert np.array_equal(audit.answers, Y[plan.rows])
    assert audit.prior_interval == clean.prior_interval
    assert pickle.loads(pickle.dumps(audit)).hits(80) == clean.hits(80)


@pytest.mark.parametrize(
    "form",
    [
        lambda sheet: sheet[["customer", "answer"]],
        lambda sheet: sheet.set_index("customer"),
        lambda sheet: sheet.set_index("customer").answer,
        lambda sheet: dict(zip(sheet.position, sheet.answer, strict=True)),
        lambda sheet: dict(zip(sheet.customer, sheet.answer, strict=True)),
        pl.from_pandas,
    ],
)
def test_answers_are_matched_by_id_in_any_form(plan, form):
    answers = form(filled(plan).sort_values("customer"))
    assert np.array_equal(plan.complete(answers).answers, Y[plan.rows])


def test_a_series_is_matched_by_the_tables_own_index():
    index = np.random.default_rng(0).permutation(600)
    s, y = pd.Series(S, index), pd.Series(Y, index)
    plan = plan_audit(s, 40, random_state=0)
    answers = y.iloc[plan.rows].sort_index()
    assert np.array_equal(plan.complete(answers).answers, Y[plan.rows])


def test_faults_in_the_answers_name_the_row(plan):
    sheet = filled(plan)
    row = f"customer {sheet.customer[7]}"
    stranger = np.setdiff1d(range(600), plan.rows)[0]
    other = {"yes": "no", "no": "yes"}[sheet.answer[7]]
    for answers, cause in [
        (sheet.assign(answer=sheet.answer.mask(sheet.index == 7, "yse")), row),
        (pd.concat([sheet, sheet[7:8].assign(answer=other)]), "two.*" + row),
        (sheet.replace({"position": {plan.rows[7]: stranger}}), "Row 9 of"),
        (sheet.assign(position=np.sort(plan.rows)), "sorted alone"),
        (
            sheet.assign(position=np.sort(plan.rows)).drop(columns="customer"),
            "sorted alone",
        ),
        (sheet.assign(position=sheet.position + 5000), "Row 2 .*50 more"),
        (sheet.assign(Answer="no"), "Keep only one"),
        (sheet.replace({"answer": {"no": ""}}), "blanks mean no"),
        (sheet[sheet.answer == "yes"], "blanks mean no"),
        (sheet.answer, "alone does not say"),
        (pl.Series("answer", list(sheet.answer)), "alone does not say"),
        (sheet.drop(columns="answer"), "no column 'answer'"),
        (plan.sheet(), "None of the 60 rows"),
        (Y, "60 rows were drawn, but there are 600"),
    ]:
        with pytest.raises(ValueError, match=cause):
            plan.complete(answers)


@pytest.mark.parametrize("blank", [None, "", " ?", "Unsure", "left out"])
def test_unanswered_rows_are_not_taken_for_negatives(plan, blank):
    sheet = filled(plan).astype({"answer": object})
    yes, no = (
        plan.complete([*sheet.answer[:50], *[k] * 10]) for k in ("yes", "no")
    )
    sheet.loc[50:, "answer"] = blank
    with warns("unanswered", "10 of the 60"):
        audit = plan.complete(sheet[:50] if blank == "left out" else sheet)
    assert no.hidden < audit.hidden < yes.hidden
    ends = no.hidden_interval[0], yes.hidden_interval[1]
    assert audit.hidden_interval == pytest.approx(ends)


def test_long_ids_may_come_back_rounded():
    ids = np.where(np.arange(600) % 4, 1, 10**13) * np.arange(100, 700) + 7
    plan = plan_audit(S, 60, table=TABLE.assign(customer=ids), random_state=0)
    sheet = filled(plan)
    sheet["customer"] = [float(f"{i:.5E}") for i in sheet.customer]
    assert np.array_equal(plan.complete(sheet).answers, Y[plan.rows])


def test_a_shortlist_is_graded_by_its_own_rows_or_refused(found, tmp_path):
    plan = plan_audit(S, 100, scores=found, random_state=0)
    audit, top = plan.complete(Y[plan.rows]), found.shortlist(50)
    called = TABLE.index.isin(top.index)
    found.to_csv(tmp_path / "top.csv", 50)
    for form in [
        top,
        top.reset_index(),
        pd.read_csv(tmp_path / "top.csv"),
        pd.DataFrame({"called": called}),
    ]:
        assert audit.precision(form) == audit.precision(called)
    for form, cause in [
        (top.reset_index(drop=True), "lost its index"),
        (top.drop(columns="reasons").reset_index(drop=True), "lost its"),
        (top.set_index(599 - top.index), "different indexes"),
        (np.where(called, "yes", "no"), "booleans"),
    ]:
        with pytest.raises(ValueError, match=cause):
            audit.precision(form)
    with warns("lost-index"):
        audit.precision(TABLE.merge(top[["customer"]]))


def test_a_sparse_shortlist_is_graded_by_position():
    s = pd.Series(S, np.random.default_rng(0).permutation(600))
    found = find(sparse.csr_matrix(TABLE[["spend"]]), s)
    plan = plan_audit(s, 100, scores=found, random_state=0)
    audit = plan.complete(Y[plan.rows])
    precision = audit.precision(found.shortlist(50))
    assert 50 * precision.estimate == pytest.approx(audit.hits(50)[0], 0.1)


def test_an_audit_finds_its_rows_in_a_resorted_table_or_is_refused():
    order = np.argsort(-S, kind="stable")
    table, s = TABLE.iloc[order], S[order]
    moved = table.iloc[np.lexsort([table.spend, -s])]
    found = find(moved, s)
    plan = plan_audit(s, 50, table=table, random_state=0)
    answers = found.with_audit(plan.complete(Y[order][plan.rows])).answers
    assert {*moved.index[answers >= 0]} == {*table.index[plan.rows]}
    # Without the table, a plan knows its rows by position alone.
    blind = plan_audit(pd.Series(s, table.index), 50, random_state=0)
    with pytest.raises(ValueError, match="same order"):
        found.with_audit(blind.complete(Y[order][blind.rows]))
    with pytest.raises(ValueError, match="same order"):
        plan_audit(s, 50, table=table, scores=found)


def test_no_formula_starts_where_semicolons_part_the_cells():
    notes = ["paid;=1+1;late", "paid\n=2+2", "a; @x", "-5.20", "a-b"] * 4
    table, file = pd.DataFrame({"note": notes}), io.StringIO()
    plan_audit(np.arange(20) < 5, 15, table=table).to_csv(file)
    rows = csv.reader(io.StringIO(file.getvalue()), delimiter=";")
    assert not [c for row in rows for c in row if c.strip()[:1] in ("=", "@")]
    assert '"-5.20"' in file.getvalue() and '"a-b"' in file.getvalue()


def test_codes_of_digits_stay_whole_with_one_warning(tmp_path):
    parcels = pd.Series([None, *range(10**18, 10**18 + 599)], dtype=object)
    plan = plan_audit(S, 60, table=TABLE.assign(parcel=parcels))
    with warns("digit-codes", "'customer', 'parcel'") as heard:
        plan.to_csv(tmp_path / "audit.csv")
    assert len(heard) == 1
    back = pd.read_csv(tmp_path / "audit.csv", dtype=str).dropna(
        subset="parcel"
    )
    assert [*map(int, back.parcel)] == [*parcels[back.position.astype(int)]]


@pytest.mark.parametrize(
    "codes",
    [
        [a + b for a in "LMN" for b in "ABCDEFGHIJ"],
        [f"{2 + i / 100:.2f}" for i in range(30)],
        [f"a;-{i}" for i in range(30)],
    ],
)
def test_a_sheet_that_read_csv_has_changed_is_accepted(codes):
    table, file = pd.DataFrame({"code": codes}), io.StringIO()
    plan = plan_audit(np.arange(30) < 5, 25, table=table, random_state=0)
    plan.to_csv(file)
    sheet = pd.read_csv(io.StringIO(file.getvalue())).assign(answer="no")
    marked = sheet.rename(columns={"position": "\ufeffposition"})
    assert plan.complete(sheet).hidden == plan.complete(marked).hidden == 0


def test_the_plans_rows_keep_their_order(plan):
    for twin in plan, pickle.loads(pickle.dumps(plan)):
        with pytest.raises(ValueError, match="read-only"):
            twin.rows.sort()
