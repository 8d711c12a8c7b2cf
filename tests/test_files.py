"""No file that holds somebody's work is replaced, or passed over unread."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pulib import plan_audit
from pulib.shortlist.sheets import files
from tests.tables import customers, find, warns

TABLE, S, Y = customers(300)
TABLE.insert(0, "customer_id", np.arange(1, 301))
WRITERS = ["to_csv", "to_excel", "to_html"]


@pytest.fixture(scope="module")
def found():
    return find(TABLE, S)


def edit(path, change):
    """Open a workbook, change its sheet, and save it."""
    book = openpyxl.load_workbook(path)
    change(book.active)
    book.save(path)
    return path


def answer_all(sheet):
    place = [cell.value for cell in sheet[1]].index("answer")
    for line in sheet.iter_rows(min_row=2):
        line[place].value = "yes" if Y[line[0].value] else "no"


def n_answers(found):
    return np.sum(found.answers >= 0)


def assert_kept(found, path):
    before = path.read_bytes()
    for writer in WRITERS:
        with pytest.raises(FileExistsError, match="left as it is"):
            getattr(found, writer)(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("writer", WRITERS)
def test_our_own_file_is_replaced_until_it_is_changed(found, tmp_path, writer):
    path = tmp_path / "list"
    getattr(found, writer)(path, 5)
    first = path.read_bytes()
    getattr(found, writer)(path, 6)
    assert len(path.read_bytes()) > len(first)
    path.write_bytes(path.read_bytes() + b"," * 40 + b"ring back on Monday")
    assert_kept(found, path)


@pytest.mark.parametrize(
    "change",
    [
        answer_all,
        lambda sheet: sheet.insert_rows(1),
        lambda sheet: sheet.cell(3, 30, "ring back on Monday"),
        lambda sheet: None,
    ],
)
def test_a_workbook_that_somebody_saved_is_kept(found, tmp_path, change):
    found.to_excel(path := tmp_path / "list.xlsx", 5)
    assert zipfile.ZipFile(io.BytesIO(path.read_bytes())).testzip() is None
    assert_kept(found, edit(path, change))


def test_tables_audits_and_answered_csv_files_are_kept(found, tmp_path):
    TABLE.to_csv(tmp_path / "table.csv")
    TABLE.to_excel(tmp_path / "table.xlsx")
    plan = plan_audit(S, 20, scores=found)
    plan.to_excel(tmp_path / "audit.xlsx")
    plan.to_csv(tmp_path / "audit.csv")
    found.to_csv(path := tmp_path / "list.csv", 5)
    listed = pd.read_csv(path)
    listed.assign(answer=[""] * 4 + ["no"]).to_csv(path, index=False)
    listed.assign(note2="x").to_csv(tmp_path / "noted.csv", index=False)
    for path in tmp_path.iterdir():
        assert_kept(found, path)
    found.to_excel(path := tmp_path / "untouched.xlsx")
    with pytest.raises(FileExistsError):
        plan.to_excel(path)


@pytest.mark.parametrize("exists", [False, True])
def test_of_two_writers_at_once_only_one_wins(tmp_path, exists):
    path = tmp_path / "report.html"
    if exists:
        path.write_bytes(files.signed_page(b"old"))
    with (
        pytest.raises(FileExistsError, match="just now"),
        files.writing(path, files.is_untouched) as slow,
    ):
        slow.write(files.signed_page(b"slow"))
        with files.writing(path, files.is_untouched) as quick:
            quick.write(files.signed_page(b"quick"))
    assert path.read_bytes().startswith(b"quick")
    assert [*tmp_path.iterdir()] == [path]


def test_a_failed_write_changes_nothing(found, tmp_path, monkeypatch):
    found.to_excel(path := tmp_path / "list.xlsx", 5)
    before = path.read_bytes()

    def fail(self, target):
        assert self.parent == target.parent
        raise OSError("The disk is full.")

    monkeypatch.setattr("pathlib.Path.replace", fail)
    with pytest.raises(OSError, match="full"):
        found.to_excel(path, 7)
    assert [*tmp_path.iterdir()] == [path] and path.read_bytes() == before


def test_a_round_stays_open_until_every_row_is_answered(found, tmp_path):
    folder = tmp_path / "rounds"
    assert n_answers(found.with_answers(folder)) == 0
    first = found.write_round(folder, 20)
    written = first.read_bytes()
    assert found.write_round(folder, 30) == first == folder / "round-1.xlsx"
    assert first.read_bytes() == written
    lines = pd.read_excel(edit(first, answer_all))
    lines.assign(answer=lines.answer.mask(lines.index == 3)).to_excel(first)
    assert found.write_round(folder, 20) == first
    lines[3:4].assign(answer="unsure").to_excel(folder / "late.xlsx")
    second = found.write_round(folder, 20)
    assert second.name == "round-2.xlsx"
    assert {*pd.read_excel(second).key}.isdisjoint(lines.key)


def test_a_round_that_lost_its_number_is_not_in_the_way(found, tmp_path):
    first = edit(found.write_round(tmp_path, 20), answer_all)
    pd.read_excel(first)[["key", "answer"]].to_excel(first)
    assert found.write_round(tmp_path, 20).name == "round-2.xlsx"


def test_only_tabs_that_name_rows_are_read(found, tmp_path):
    lines = pd.read_excel(edit(found.write_round(tmp_path, 50), answer_all))
    with pd.ExcelWriter(tmp_path / "round-1.xlsx") as book:
        lines[:20].to_excel(book, sheet_name="Ann", startrow=3, startcol=2)
        book.sheets["Ann"]["A1"] = "Answer"
        lines[20:].rename(columns=str.upper).to_excel(
            book, sheet_name="design"
        )
        lines.answer.value_counts().to_excel(book, sheet_name="tally")
        lines.groupby("answer").count().to_excel(book, sheet_name="pivot")
    TABLE.to_excel(tmp_path / "table.xlsx")
    TABLE.to_csv(tmp_path / "table.csv")
    answers = found.with_answers(tmp_path).answers
    assert {*np.flatnonzero(answers >= 0)} == {*lines.row}
    assert np.array_equal(answers[lines.row], Y[lines.row])


@pytest.mark.parametrize("columns", [None, ["customer_id", "answer"]])
def test_a_copy_saved_as_text_is_read_from_the_folder(
    found, tmp_path, columns
):
    lines = found.next_round(20).assign(answer="no")
    text = lines.to_csv(sep="\t", columns=columns, index=False)
    (tmp_path / "calls.TSV").write_text(f"Answers, week 1\n\n{text}")
    assert n_answers(found.with_answers(tmp_path)) == 20
    assert n_answers(found.with_answers(tmp_path / "not/made.yet")) == 0


def test_colleagues_who_disagree_are_both_named(found, tmp_path):
    line = found.next_round(1)
    line.assign(answer="yes").to_excel(tmp_path / "ann.xlsx")
    line.assign(answer="no").to_excel(tmp_path / "bob.xlsx")
    named = f"customer_id {line.customer_id.iloc[0]} in .*ann.xlsx.*bob.xlsx"
    with pytest.raises(ValueError, match=named):
        found.with_answers(tmp_path)


def test_what_cannot_be_read_is_named(found, tmp_path):
    path = edit(found.write_round(tmp_path, 10), answer_all)
    filled = path.read_bytes()
    place = [*pd.read_excel(path)].index("answer") + 1
    for change, cause in [
        (lambda s: s.cell(4, place, '=IF(1,"yes")'), "Row 4 of .*formula"),
        (lambda s: s.cell(1, place, "answer (checked)"), "no column 'answer'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            found.with_answers(edit(path, change).parent)
        path.write_bytes(filled)
    (broken := tmp_path / "half.xlsx").write_bytes(filled[:2000])
    with pytest.raises(ValueError, match="half.xlsx cannot be read"):
        found.write_round(tmp_path)
    broken.unlink()
    for name in "~$round-1.xlsx", ".~lock.round-1.xlsx#", "round-2.ods":
        (other := tmp_path / name).write_bytes(b"\x03Ann")
        with warns("unread-file", name):
            assert n_answers(found.with_answers(tmp_path)) == 10
        other.unlink()


def test_a_list_that_is_open_in_a_spreadsheet_is_kept(found, tmp_path):
    found.to_excel(path := tmp_path / "list.xlsx")
    (tmp_path / "~$list.xlsx").touch()
    with pytest.raises(FileExistsError, match="is open"):
        found.to_excel(path)
