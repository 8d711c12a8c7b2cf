"""Dates, times of day and durations, each as seconds."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pulib.core.types import Array
from pulib.doubts import doubt
from pulib.extras import Series, pd
from pulib.tables.cells import RawColumn
from pulib.tables.parsing import Quantity

HOUR, DAY, YEAR = 3600, 86_400, 31_556_952
MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b"
DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/.]\d\d?\b|([a-z]+,? )?"
    rf"(\d\d?\w*[-/ ])?{MONTH}\.?[-/ ](\d\d?\w*[-,]? ?)?\d\d).{{0,25}}"
)
YEAR_LAST = re.compile(r"(\w\w?|[a-z]+)[-/. ](\w+),?[-/. ](\d{4}|\d\d)\b(.*)")
CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
UNITS = {
    "y|yr|year": YEAR,
    "mo|month": YEAR / 12,
    "w|wk|week": 7 * DAY,
    "d|day": DAY,
    "h|hr|hour": HOUR,
    "m|min|minute": 60,
    "s|sec|second": 1,
}
PARTS = "".join(rf"(?:(-?\d+(?:\.\d+)?) ?(?:{unit})s?,? ?)?" for unit in UNITS)
DURATION = re.compile(rf"(?=.*\d)(?:pt?)?{PARTS}\+?(?:{CLOCK})?")


@dataclass(frozen=True)
class Date(Quantity):
    """A date takes "day first", "month first" or a format, and then the
    earliest year that two digits may mean: ("date", "%d/%m/%y", 1920).
    """

    name, plural = "date", "dates"
    notations = {way: f"the {way}" for way in ("month first", "day first")}
    earliest: int = 1940

    @classmethod
    def of(cls, column: RawColumn, *details: Any) -> Self:
        kind = super().of(column, *details)
        texts = column.texts if column.holds == "text" else []
        parts = filter(None, map(YEAR_LAST.fullmatch, texts))
        seconds = pd.Series(kind.read([p[0] for p in parts if not p[3][2:]]))
        if not details[1:] and seconds.max() - seconds.min() > 80 * YEAR:
            line = column.line("date", kind.notation or "month first", 1920)
            doubt(
                "ambiguous-cells",
                f"The column {column.name!r} has years of two digits, which "
                f"were taken to lie in {kind.earliest} or the 99 years after. "
                f"To give the earliest year, pass {line}.",
            )
        return kind

    def from_typed(self, cells: Series) -> Array:
        # Microseconds reach any year. Nanoseconds end in 2262.
        cells = pd.Series(np.asarray(cells))
        naive = cells.dtype.kind == "M" and cells.dt.tz is None
        dates = cells.astype("M8[us]" if naive else "datetime64[us, UTC]")
        since = dates.to_numpy("M8[us]") - np.datetime64("1970", "us")
        return since / np.timedelta64(1, "s")

    def from_texts(self, texts: list[str]) -> Array:
        if "%" in self.notation:
            return self._by_format(texts, self.notation)
        texts = [*map(self._year_first, texts)]
        seconds = self._by_format(texts, "ISO8601")
        left = np.flatnonzero(np.isnan(seconds))
        seconds[left] = self._by_format([texts[i] for i in left], "mixed")
        return seconds

    def _by_format(self, texts: list[str], form: str) -> Array:
        typed = pd.Series([text.upper() for text in texts], dtype=object)
        dates = pd.to_datetime(typed, "coerce", utc=True, format=form)
        for years in (-100, 100) if "%y" in form else ():
            wrong = self._year(dates.dt.year) - dates.dt.year == years
            dates = dates.mask(wrong, dates + pd.DateOffset(years=years))
        # "March 15" and "Jan-20" have no year, and land in year 1.
        return self.from_typed(dates.mask(dates.dt.year == 1))

    def encode(self, values: Array) -> Array:
        """Add the hour of the day, and the day of the week and of the year."""
        cycles = values[:, None] % [DAY, 7 * DAY, YEAR] // [HOUR, DAY, DAY]
        return np.column_stack([values, cycles])

    def _year(self, short: Any) -> Any:
        return self.earliest + (short - self.earliest) % 100

    def _year_first(self, text: str) -> str:
        """Leave pandas no choice: it would turn 13/01 round, but not 12/01."""
        if not (DATE.fullmatch(text) and (parts := YEAR_LAST.fullmatch(text))):
            return text if DATE.fullmatch(text) else ""
        month, day, year, rest = parts.groups()
        if day.isalpha() or self.notation == "day first" and month.isdigit():
            month, day = day, month
        year = year if year[2:] else self._year(int(year))
        if not month.isdigit():
            return f"{day} {month} {year}{rest}"
        return f"{year}-{month:0>2}-{day:0>2}{rest}" if int(month) < 13 else ""


class Time(Quantity):
    """A time of day takes no detail."""

    name, plural = "time", "times"

    def from_texts(self, texts: list[str]) -> Array:
        seconds = np.full(len(texts), np.nan)
        for i, text in enumerate(texts):
            if parts := re.fullmatch(rf"{CLOCK} ?(?:([ap])\.?m\.?)?", text):
                h, m, s = (float(part or 0) for part in parts.groups()[:3])
                h = h % 12 + 12 * (parts[4] == "p") if parts[4] else h
                seconds[i] = HOUR * h + 60 * m + s if h < 24 else np.nan
        return seconds

    def encode(self, values: Array) -> Array:
        """Add the place on a dial, where 23:59 is next to 00:00."""
        angle = 2 * np.pi * values / DAY
        return np.column_stack([values, np.sin(angle), np.cos(angle)])


class Duration(Quantity):
    """A duration takes no detail."""

    name, plural = "duration", "durations"

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        return 0.999 * super().recognise(column)  # 09:30 is a time first

    def from_typed(self, cells: Series) -> Array:
        spans = pd.to_timedelta(pd.Series(np.asarray(cells)))
        return spans.dt.total_seconds().to_numpy(float)

    def from_texts(self, texts: list[str]) -> Array:
        counts = np.full((len(texts), len(UNITS) + 3), np.nan)
        for i, text in enumerate(texts):
            if parts := DURATION.fullmatch(text):
                counts[i] = parts.groups("0")
        return counts @ [*UNITS.values(), HOUR, 60, 1]
