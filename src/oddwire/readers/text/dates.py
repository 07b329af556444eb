"""Reads the date of a time, however it is spelled."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, NamedTuple

import polars as pl

from oddwire.errors import OddwireError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
WORDS = re.compile(r"([0-9]+)(?:st|nd|rd|th)?|([a-z]+)")
LONGEST_DATE = 40
ZONE_SLACK = timedelta(days=1)  # a local date may be ahead of the file's, which is in UTC


class _Date(NamedTuple):
    year: int | None = None
    month: int | None = None
    day: int | None = None
    may_swap: bool = False


class Calendar:
    """Remembers, for one file, the order of day and month and the year that the log has reached."""

    def __init__(self, last_change: date, year: int | None, day_first: bool | None, notes: dict[str, Any]) -> None:
        self._latest, self._notes = last_change + ZONE_SLACK, notes
        self._day_first = notes.get("day first") if day_first is None else day_first
        # Unless a year is given, each slice of a growing log finds its own from the last change.
        self._reached = f"reached from {year}" if year else ""
        self._year, self._month = notes.get(self._reached, (year, None))

    def days(self, texts: pl.Series, where: Callable[[int], str]) -> pl.Series:
        dates = {text: _split(text) for text in texts.drop_nulls().unique(maintain_order=True)}
        if open_dates := {text: found for text, found in dates.items() if found.may_swap}:
            self._settle_order(open_dates, lambda text: where(texts.index_of(text) or 0))
            if self._day_first:
                dates |= {text: _Date(found.year, found.day, found.month) for text, found in open_dates.items()}
        year, month, day = (
            texts.replace_strict({text: found[i] for text, found in dates.items()}, default=None, return_dtype=pl.Int32)
            for i in range(3)
        )
        yearless = (year.is_null() & month.is_between(1, 12)).arg_true()
        if len(yearless):
            year = year.scatter(yearless, self._years(month.gather(yearless), day.gather(yearless)))
        written = pl.format("{}-{}-{}", pl.lit(year), pl.lit(month), pl.lit(day))
        return pl.select(written.str.to_date("%Y-%m-%d", strict=False)).to_series()

    def _settle_order(self, dates: dict[str, _Date], where: Callable[[str], str]) -> None:
        if self._day_first is not None:
            return
        pairs = {text: (found.month or 0, found.day or 0) for text, found in dates.items()}
        orders = {first > second for first, second in pairs.values() if min(first, second) <= 12 < max(first, second)}
        if len(orders) == 1:
            self._day_first = self._notes["day first"] = orders.pop()
        elif text := next((text for text, pair in pairs.items() if pair[0] != pair[1] and max(pair) <= 12), None):
            raise OddwireError(
                f"{where(text)}: {text!r} may have the day or the month first; give --day-first or --month-first"
            )

    def _years(self, months: pl.Series, days: pl.Series) -> pl.Series:
        """Give each row the year that puts it nearest to the row before, so that a log may cross New Year."""
        steps = months - months.shift(fill_value=self._month or months[0])
        passed = ((steps < -6).cast(pl.Int32) - (steps > 6).cast(pl.Int32)).cum_sum()
        if self._year is None:
            last = pl.DataFrame({"passed": passed, "month": months, "day": days}).sort(pl.all()).row(-1)
            self._year = self._latest.year - last[0] - (last[1:] > (self._latest.month, self._latest.day))
            for leap in passed.filter((months == 2) & (days == 29)).head(1):
                self._year -= (self._year + leap) % 4
        years: pl.Series = passed + self._year
        self._year, self._month = years[-1], months[-1]
        if self._reached:
            self._notes[self._reached] = self._year, self._month
        return years


def _split(text: str) -> _Date:
    found = WORDS.findall(WEEKDAY.sub("", text.lower())) if len(text) <= LONGEST_DATE else []
    digits, names = [number for number, _ in found if number], [name[:3] for _, name in found if name]
    if not digits or max(map(len, digits)) > 4 or len(names) > 1 or not set(names) <= set(MONTHS):
        return _Date()
    numbers, year_first = [*map(int, digits)], len(digits[0]) == 4
    if len(numbers) + len(names) not in (2, 3):
        return _Date()
    year = numbers.pop(0 if year_first else -1) if len(numbers) + len(names) == 3 else None
    if year is not None and year < 100:
        year += 2000 if year < 70 else 1900
    if names:
        return _Date(year, MONTHS.index(names[0]) + 1, numbers[0])
    if "." in text and not year_first:  # those who write dots put the day first
        return _Date(year, numbers[1], numbers[0]) if year else _Date()
    return _Date(year, numbers[0], numbers[1], may_swap=not year_first)
