"""Workbooks: each cell as it came, and an audit from the file alone."""

import csv
import os
import pickle
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pulib import plan_audit, read_audit
from tests.tables import customers, find, report, warns

TABLE, S, Y = customers()
TABLE.insert(0, "customer", [f"K{i:06}" for i in range(600)])
# A cell, what a workbook must hold, and what a spreadsheet must show.
CELLS = [
    ("14919.60", 14919.6, "14919.60"),
    (0.1 + 0.2, 0.1 + 0.2, "0.3"),
    (400_010_000_000_001, 400_010_000_000_001, "400010000000001"),
    (4_000_100_000_000_001, *["4000100000000001"] * 2),
    *[(text,) * 3 for text in ["00223", "NA", "=1+1", "#N/A", " a\nb", "1-2"]],
    (pd.Timestamp("2024-03-01"), pd.Timestamp("2024-03-01"), "2024-03-01"),
    (
        pd.Timestamp("2024-03-01 08:00+09:00"),
        *["2024-03-01 08:00:00+09:00"] * 2,
    ),
    (pd.Timestamp("1850-01-01"), *["1850-01-01"] * 2),
    ("a\x0bb", "a_x000B_b", "a\x0bb"),
]
ODD = pd.DataFrame({f"c{j}": [cell] * 8 for j, (cell, *_) in enumerate(CELLS)})


@pytest.fixture(scope="module")
def found():
    return find(TABLE, S)


def fill(path, answer=lambda position: ["no", "Yes"][int(Y[position])]):
    """Answer each row, and sort the sheet."""
    book = openpyxl.load_workbook(path)
    header, *rows = map(list, book.active.values)
    for i, row in enumerate(sorted(rows), 2):
        row[header.index("answer")] = answer(row[0])
        for j, value in enumerate(row, 1):
            book.active.cell(i, j).value = value
    book.save(path)
    return path


@pytest.fixture
def plan(found, tmp_path):
    plan = plan_audit(S, 80, scores=found, random_state=0)
    plan.to_excel(tmp_path / "audit.xlsx")
    return plan


def test_each_cell_is_a_number_only_if_excel_holds_it(tmp_path):
    plan_audit(np.arange(8) < 2, 3, table=ODD).to_excel(tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [c.value for c in sheet[2][3:]] == [held for _, held, _ in CELLS]
    assert not {"f", "e"} & {cell.data_type for cell in sheet[2]}
    [rule] = sheet.data_validations.dataValidation
    assert (rule.formula1, str(rule.sqref)) == ('"yes,no,unsure"', "B2:B4")
    assert "yes or no" in rule.prompt and sheet.freeze_panes == "A2"


@pytest.mark.parametrize(
    "text", ["ab " * 12_000, "😀" * 17_000, "a\r" * 5000], ids="abc"
)
def test_a_cut_is_announced(tmp_path, text):
    plan = plan_audit(S, 3, table=TABLE.assign(note=text))
    with warns("cut-cells", "'note'"):
        plan.to_excel(tmp_path / "a.xlsx")
    cell = pd.read_excel(tmp_path / "a.xlsx").note[0]
    assert cell.endswith("…") and len(cell.encode("utf-16-le")) <= 2 * 32_767


def test_a_filled_workbook_alone_gives_the_audit(plan, found, tmp_path):
    path, right = fill(tmp_path / "audit.xlsx"), plan.complete(Y[plan.rows])
    whole = read_audit(path, findings=found)
    alone = pickle.loads(pickle.dumps(read_audit(path)))
    for audit in alone, whole, plan.complete(path):
        assert repr(audit) == repr(right)
        assert np.array_equal(audit.rows, plan.rows)
        assert audit.hits(70) == pytest.approx(right.hits(70))
        better, best = found.with_audit(audit), found.with_audit(right)
        assert better._repr_html_() == best._repr_html_()
    assert whole.recall(TABLE.spend > 2500) == right.recall(TABLE.spend > 2500)
    with pytest.raises(ValueError, match="pass the findings too"):
        alone.recall(TABLE.spend > 2500)


def test_it_serves_findings_from_another_seed_but_no_other_table(
    plan, tmp_path
):
    audit = read_audit(fill(tmp_path / "audit.xlsx"))
    again = find(TABLE, S, random_state=1)
    ours, right = map(again.with_audit, [audit, plan.complete(Y[plan.rows])])
    assert ours.hits(50) == pytest.approx(right.hits(50))
    assert "hidden in all" in ours._repr_html_()
    swapped = np.arange(600)
    swapped[S == 0] = swapped[S == 0][::-1]
    for order in swapped, np.arange(600)[::-1]:
        other = find(TABLE.iloc[order].reset_index(drop=True), S[order])
        moved = other.with_audit(audit)
        assert {*order[moved.answers >= 0]} == {*plan.rows}
        assert moved.audit.hidden_interval == audit.hidden_interval
        assert moved.probabilities is None and "audit again" in report(moved)
        with pytest.raises(ValueError, match="another table"):
            read_audit(tmp_path / "audit.xlsx", findings=other)
    strangers = TABLE.assign(customer="X" + TABLE.customer)
    with pytest.raises(ValueError, match="another table"):
        find(strangers, S).with_audit(audit)


def test_colleagues_can_split_an_audit(plan, found, tmp_path):
    whole = fill(tmp_path / "audit.xlsx")
    right, lines = read_audit(whole), pd.read_excel(whole)
    (folder := tmp_path / "split").mkdir()
    for name, first in ("ann.xlsx", 2), ("bob.XLSX", 32):
        book = openpyxl.load_workbook(whole)
        book.active.delete_rows(62 if first == 32 else 32, 80)
        if first > 2:  # asked to delete no rows, openpyxl deletes them all
            book.active.delete_rows(2, first - 2)
        book.save(folder / name)
    lines[60:].to_excel(folder / "cy.xlsx")
    copies = sorted(folder.iterdir())
    with warns("unanswered"):
        one_by_one = found.with_answers(copies[0]).with_answers(copies[1])
    for audit in [
        read_audit(folder),
        read_audit(copies),
        plan.complete(copies),
        found.with_answers(folder).audit,
        one_by_one.with_answers(copies[2]).audit,
    ]:
        assert repr(audit) == repr(right)
    other = {"Yes": "no", "no": "yes"}[lines.answer[0]]
    lines[:1].assign(answer=other).to_excel(folder / "di.xlsx")
    for read in read_audit, found.with_answers:
        with pytest.raises(ValueError, match="a no") as error:
            read(folder)
        assert "ann.xlsx" in str(error.value) and "di.xlsx" in str(error.value)


@pytest.mark.parametrize("name", ["customer", "note"])
def test_a_deleted_column_is_gone_from_the_file(plan, tmp_path, name):
    book = openpyxl.load_workbook(path := fill(tmp_path / "audit.xlsx"))
    book.active.delete_cols([*plan.sheet()].index(name) + 1)
    book.save(path)
    with zipfile.ZipFile(path) as parts:
        text = b"".join(map(parts.read, parts.namelist())).decode()
    assert not any(cell in text for cell in TABLE[name])
    assert np.array_equal(read_audit(path).answers, Y[plan.rows])


def test_no_undrawn_row_is_in_the_file(plan, tmp_path):
    with zipfile.ZipFile(tmp_path / "audit.xlsx") as parts:
        text = b"".join(map(parts.read, parts.namelist())).decode()
    inside = [i for i, name in enumerate(TABLE.customer) if name in text]
    assert inside == sorted(plan.rows)
    book = openpyxl.load_workbook(tmp_path / "audit.xlsx")
    assert [sheet.sheet_state for sheet in book] == ["visible", "hidden"]


def test_every_bad_answer_is_named_by_its_row(plan, tmp_path):
    bad = dict(zip(np.sort(plan.rows)[[0, 5]], ["yse", "ja"], strict=True))
    path = fill(tmp_path / "audit.xlsx", lambda i: bad.get(i, "no"))
    with pytest.raises(ValueError, match="Row 2 of .*'yse'.*Row 7 of .*'ja'"):
        read_audit(path)
    fill(path, lambda i: "yes" if Y[i] else None)
    with pytest.raises(ValueError, match="blanks mean no"):
        read_audit(path)
    pd.read_excel(path).to_excel(path)
    with pytest.raises(ValueError, match="hidden sheet"):
        read_audit(path)


def convert(path, form):
    """Open and save a file in LibreOffice."""
    out, profile = path.parent / "out", (path.parent / "profile").as_uri()
    command = ["soffice", f"-env:UserInstallation={profile}", "--headless"]
    command += ["--convert-to", form, "--outdir", out, path]
    subprocess.run(command, check=True, timeout=180)
    return out / f"{path.stem}.{form.partition(':')[0]}"


@pytest.mark.release
def test_a_round_trip_through_libreoffice(plan, tmp_path):
    if not (shutil.which("soffice") or os.environ.get("CI")):
        pytest.skip("LibreOffice is not installed")
    saved = convert(fill(tmp_path / "audit.xlsx"), "xlsx")
    assert repr(read_audit(saved)) == repr(plan.complete(Y[plan.rows]))
    # A formula has a value once a spreadsheet has saved it, even an empty one.
    found = find(TABLE.drop(columns="customer").assign(c="a_x000D_\r\n_b"), S)
    book = openpyxl.load_workbook(path := found.write_round(tmp_path / "r", 3))
    place = [cell.value for cell in book.active[1]].index("answer") + 1
    for row, formula in enumerate(['="yes"', '=""', "=1=2"], 2):
        book.active.cell(row, place, formula)
    book.save(path)
    answers = found.with_answers(convert(path, "xlsx")).answers
    np.testing.assert_equal(answers[found.shortlist(3).index], [1, np.nan, 0])
    plan_audit(np.arange(8) < 2, 3, table=ODD).to_excel(tmp_path / "a.xlsx")
    # Commas, quotes and UTF-8, with each cell as it is shown.
    as_shown = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true"
    with convert(tmp_path / "a.xlsx", as_shown).open(newline="") as file:
        assert [*csv.reader(file)][1][3:] == [shown for *_, shown in CELLS]
