"""Dates, times of day and durations. Each is parsed as a count of seconds."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pulib.core.types import Array
from pulib.doubts import doubt
from pulib.extras import Series, pd
from pulib.tables.cells import RawColumn
from pulib.tables.kinds.base import Quantity

MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 31_556_952  # in seconds
# Dates with two-digit years that span more than this may cross a century.
SUSPECT_SPAN = 80 * YEAR

MONTH_NAME = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b"
# Pandas would make a date of almost anything, so it gets only such texts.
DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"  # 2024-03-01 or 1/3/24
    r"|\d{4}[-/.]\d\d?\b"  # 2024-03
    r"|([a-z]+,? )?(\d\d?\w*[-/ ])?"  # any weekday and day, before
    rf"{MONTH_NAME}\.?[-/ ](\d\d?\w*[-,]? ?)?\d\d)"  # March 1st, 2024
    r".{0,25}"  # any time and zone
)
# The groups are the day and month in either order, the year, and the rest.
YEAR_LAST = re.compile(r"(\w\w?|[a-z]+)[-/. ](\w+),?[-/. ](\d{4}|\d\d)\b(.*)")

CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"  # hours, minutes, seconds
TIME_OF_DAY = re.compile(rf"{CLOCK} ?(?:([ap])\.?m\.?)?")
UNITS = {
    "y|yr|year": YEAR,
    "mo|month": YEAR / 12,
    "w|wk|week": 7 * DAY,
    "d|day": DAY,
    "h|hr|hour": HOUR,
    "m|min|minute": MINUTE,
    "s|sec|second": 1,
}
AMOUNTS = "".join(
    rf"(?:(-?\d+(?:\.\d+)?) ?(?:{unit})s?,? ?)?" for unit in UNITS
)
# As in 1h 30m, 2 days 00:00:01 or PT2M. It has a group for each of the units,
# and then the three of the clock.
DURATION = re.compile(rf"(?=.*\d)(?:pt?)?{AMOUNTS}\+?(?:{CLOCK})?")


@dataclass(frozen=True)
class Date(Quantity):
    """Dates, as seconds since 1970.

    The notation may also be a format, such as "%d/%m/%y". `earliest` is the
    earliest year that two digits may mean.
    """

    name = "date"
    plural = "dates"
    details_help = (
        'A date takes "day first", "month first" or a format, and then the '
        'earliest year that two digits may mean: ("date", "%d/%m/%y", 1920).'
    )
    content_type = "dates"
    notations = {
        "month first": "the month first",
        "day first": "the day first",
    }

    earliest: int = 1940

    @classmethod
    def for_column(cls, column: RawColumn, *details: Any) -> Self:
        kind = super().for_column(column, *details)
        earliest_is_given = len(details) > 1
        if column.content_type == "text" and not earliest_is_given:
            kind._doubt_century(column)
        return kind

    def _doubt_century(self, column: RawColumn) -> None:
        matches = filter(None, map(YEAR_LAST.fullmatch, column.texts))
        short = [match[0] for match in matches if len(match[3]) == 2]
        seconds = pd.Series(self.read_texts(short))
        if seconds.max() - seconds.min() > SUSPECT_SPAN:
            notation = self.notation or "month first"
            argument = column.kinds_argument("date", notation, 1920)
            advice = f"To give the earliest year, pass {argument}."
            doubt(
                "ambiguous-cells",
                f"The column {column.name!r} has years of two digits, which "
                f"were taken to lie in {self.earliest} or the 99 years after. "
                f"{column.advice(advice)}",
            )

    def from_native(self, cells: Series) -> Array:
        # Microseconds reach any year. Nanoseconds end in 2262.
        cells = pd.Series(np.asarray(cells))
        has_no_zone = cells.dtype.kind == "M" and cells.dt.tz is None
        dtype = "datetime64[us]" if has_no_zone else "datetime64[us, UTC]"
        dates = cells.astype(dtype).to_numpy("datetime64[us]")
        return (dates - np.datetime64("1970", "us")) / np.timedelta64(1, "s")

    def from_texts(self, texts: list[str]) -> Array:
        if "%" in self.notation:
            return self._by_format(texts, self.notation)
        texts = [self._unambiguous(text) for text in texts]
        seconds = self._by_format(texts, "ISO8601")  # much the faster
        unread = np.flatnonzero(np.isnan(seconds))
        seconds[unread] = self._by_format([texts[i] for i in unread], "mixed")
        return seconds

    def encode(self, values: Array) -> Array:
        """Add the hour of the day, and the day of the week and of the year."""
        hour = values % DAY // HOUR
        day_of_week = values % (7 * DAY) // DAY
        day_of_year = values % YEAR // DAY
        return np.column_stack([values, hour, day_of_week, day_of_year])

    def _by_format(self, texts: list[str], date_format: str) -> Array:
        upper = pd.Series([text.upper() for text in texts], dtype=object)
        dates = pd.to_datetime(
            upper, errors="coerce", utc=True, format=date_format
        )
        if "%y" in date_format:  # pandas has chosen a century of its own
            for shift in -100, 100:
                year = dates.dt.year
                is_off = self._full_year(year) - year == shift
                dates = dates.mask(is_off, dates + pd.DateOffset(years=shift))
        # "March 15" and "Jan-20" have no year, and land in year 1.
        return self.from_native(dates.mask(dates.dt.year == 1))

    def _full_year(self, year: Any) -> Any:
        """Return the first year from `earliest` on that ends as this does."""
        return self.earliest + (year - self.earliest) % 100

    def _unambiguous(self, text: str) -> str:
        """Rewrite a date so that pandas has no choice. A non-date gives "".

        Left to itself, pandas would read 13/01 day first, but not 12/01.
        """
        if not DATE.fullmatch(text):
            return ""
        match = YEAR_LAST.fullmatch(text)
        if not match:
            return text
        month, day, year, rest = match.groups()
        is_day_first = self.notation == "day first" and month.isdigit()
        if is_day_first or day.isalpha():
            month, day = day, month
        if len(year) == 2:
            year = self._full_year(int(year))
        if not month.isdigit():
            return f"{day} {month} {year}{rest}"
        if int(month) > 12:
            return ""
        return f"{year}-{month:0>2}-{day:0>2}{rest}"


class Time(Quantity):
    """Times of day, as seconds since midnight."""

    name = "time"
    plural = "times"

    def from_texts(self, texts: list[str]) -> Array:
        return np.array([_time_of_day(text) for text in texts], dtype=float)

    def encode(self, values: Array) -> Array:
        """Add the place on a dial, where 23:59 is next to 00:00."""
        angle = 2 * np.pi * values / DAY
        return np.column_stack([values, np.sin(angle), np.cos(angle)])


def _time_of_day(text: str) -> float:
    match = TIME_OF_DAY.fullmatch(text)
    if not match:
        return np.nan
    hours, minutes, seconds = (float(n or 0) for n in match.group(1, 2, 3))
    if match[4] == "a":
        hours = hours % 12
    elif match[4] == "p":
        hours = hours % 12 + 12
    if hours >= 24:
        return np.nan
    return HOUR * hours + MINUTE * minutes + seconds


class Duration(Quantity):
    """Durations, in seconds."""

    name = "duration"
    plural = "durations"
    content_type = "durations"

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        # A little less, so that 09:30 is a time of day if it can be.
        return 0.999 * super().recognise(column)

    def from_native(self, cells: Series) -> Array:
        spans = pd.to_timedelta(pd.Series(np.asarray(cells)))
        return spans.dt.total_seconds().to_numpy(float)

    def from_texts(self, texts: list[str]) -> Array:
        seconds_per_unit = [*UNITS.values(), HOUR, MINUTE, 1]
        amounts = np.full((len(texts), len(seconds_per_unit)), np.nan)
        for i, text in enumerate(texts):
            if match := DURATION.fullmatch(text):
                amounts[i] = match.groups(default="0")
        return amounts @ seconds_per_unit
