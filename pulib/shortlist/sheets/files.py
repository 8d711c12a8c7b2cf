"""Write a file whole or not at all, and never over somebody's work.

A list or a report ends in a checksum of its own bytes. So we can tell that we
wrote a file and that nobody has saved it since, without looking at what it
holds. Only such a file is ever replaced. A CSV file has no place for a
checksum, so there we go by its headings and its empty answers.
"""

import csv
import io
import os
import re
import shutil
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from numbers import Number
from pathlib import Path
from typing import IO, Any

from pulib.doubts import doubt
from pulib.extras import DataFrame, pd
from pulib.tables.cells import cell_text

File = str | os.PathLike[str] | IO[Any]

# A spreadsheet runs a cell as a formula if it starts with one of these signs.
# It may also split the text into cells at a semicolon or a line break.
FORMULA_START = re.compile(
    r"(?<![^;\r\n])"  # at the start, or after such a separator
    r'(?=[^\S\r\n]*+"?[-=+@＝＋－＠])'  # before any spaces, a quote and a sign
    r"|^(?=[\t\r])"  # or before a leading tab or carriage return
)
NEGATIVE_NUMBER = re.compile(r"-[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)
DIGIT_CODE = re.compile(r"0\d+|\d{16,}")  # which a spreadsheet would damage


def checksum(content: bytes) -> bytes:
    """Return a checksum, in the form of an HTML comment."""
    return f"<!-- pulib {sha256(content).hexdigest()} -->".encode()


CHECKSUM_LENGTH = len(checksum(b""))


def signed_page(page: bytes) -> bytes:
    """Put the checksum at the end of an HTML page."""
    return page + checksum(page)


def signed_workbook(archive: bytes) -> bytes:
    """Put the checksum in the comment that ends a ZIP archive.

    An archive with no comment ends in two bytes that give its length, 0.
    """
    archive = archive[:-2] + CHECKSUM_LENGTH.to_bytes(2, "little")
    return archive + checksum(archive)


def is_untouched(content: bytes) -> bool:
    """Say if we signed this file and nobody changed it, or if it is empty."""
    body, ending = content[:-CHECKSUM_LENGTH], content[-CHECKSUM_LENGTH:]
    return not content or ending == checksum(body)


def is_lock_file(path: Path) -> bool:
    """Say if Excel or LibreOffice made it, to mark a workbook as open."""
    return path.name.startswith(("~$", ".~lock."))


@contextmanager
def writing(
    path: File, may_replace: Callable[[bytes], bool] | None = None
) -> Iterator[io.BytesIO]:
    """Yield a buffer, and write what was put in it when the block ends.

    If the path exists, `may_replace` gets its content and decides. Without
    that function the file must be new. An open file or a device, such as the
    terminal, is simply written to.
    """
    buffer = io.BytesIO()
    if not isinstance(path, str | os.PathLike):
        yield buffer
        content = buffer.getvalue()
        is_text = isinstance(path, io.TextIOBase)
        path.write(content.decode("utf-8-sig") if is_text else content)
    elif Path(path).is_char_device():
        yield buffer
        Path(path).write_bytes(buffer.getvalue())
    else:
        target = Path(path).expanduser().resolve()
        before = _content(target)
        if before is not None:
            allowed = may_replace is not None and may_replace(before)
            _check_replaceable(target, allowed)
        yield buffer
        _replace(target, before, buffer.getvalue())


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _check_replaceable(target: Path, allowed: bool) -> None:
    if not allowed:
        raise FileExistsError(
            f"{target} exists, and may hold answers or other work. It was "
            "left as it is. Choose another name, or delete it."
        )
    for name in f"~${target.name}", f".~lock.{target.name}#":
        if target.with_name(name).exists():
            raise FileExistsError(
                f"{target} is open in a spreadsheet, as the lock file {name} "
                "shows. It was left as it is. Close it, or choose another "
                "name."
            )


def _replace(target: Path, before: bytes | None, content: bytes) -> None:
    """Put the content in the target's place, if it still holds `before`.

    The temporary file has a fixed name, and only one writer can create it, so
    it is also a lock. It lies beside the target because Windows gives a file
    the permissions of the folder in which it was made.
    """
    temporary = target.with_name(f".{target.name}.writing")
    try:
        file = temporary.open("xb")
    except FileExistsError:
        raise FileExistsError(
            f"Another program is writing {target}. If none is running, "
            f"delete {temporary.name} from that folder."
        ) from None
    try:
        with file:
            file.write(content)
        if _content(target) != before:
            raise FileExistsError(
                f"Someone else wrote {target} just now. It was left as it is."
            )
        if before is not None:
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


# CSV files.


def as_csv(frame: DataFrame) -> bytes:
    """Return a CSV file in which no cell can run as a formula."""
    _doubt_digit_codes(frame)
    rows = [
        [_escape_formulas(cell) for cell in row]
        for row in frame.astype(object).to_numpy()
    ]
    headings = [_escape_formulas(name) for name in frame]
    safe = pd.DataFrame(rows, columns=headings, dtype=object)
    text = safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    # Excel reads UTF-8 only after a byte-order mark.
    return text.encode("utf-8-sig", errors="replace")


def is_unanswered_csv(
    content: bytes, frame: DataFrame, answer: Hashable
) -> bool:
    """Say if a CSV file has exactly the frame's columns, and no answers."""
    if not content:
        return True
    try:
        cells = pd.read_csv(
            io.BytesIO(content), header=None, dtype=str, keep_default_na=False
        )
    except ValueError:  # not UTF-8, or some line has cells of its own
        return False
    headings = [str(_escape_formulas(name)) for name in frame]
    if cells.iloc[0].tolist() != headings:
        return False
    answers = cells.iloc[1:, frame.columns.get_loc(answer)]
    return bool(answers.eq("").all())


def _escape_formulas(value: object) -> object:
    """Put an apostrophe before whatever could start a formula."""
    if isinstance(value, Number) or pd.isna(value) is True:
        return value
    # The str of a long array would leave out its middle.
    text = cell_text(value) if hasattr(value, "ndim") else str(value)
    if NEGATIVE_NUMBER.fullmatch(text):
        return text
    return FORMULA_START.sub("'", text)


def _doubt_digit_codes(frame: DataFrame) -> None:
    names = [
        name
        for name, cells in frame.items()
        if any(DIGIT_CODE.fullmatch(cell_text(cell)) for cell in cells)
    ]
    if names:
        doubt(
            "digit-codes",
            f"The columns {names} hold codes of digits. The file has them "
            "whole, but a spreadsheet that opens a CSV drops leading zeros, "
            "and all but 15 digits. For a spreadsheet, use to_excel.",
        )
