"""Parses times, and supplies the zone and the year where a log leaves them out."""

from collections.abc import Callable
from datetime import UTC, datetime

import polars as pl

from oddwire.errors import OddwireError, printable
from oddwire.readers.inputs import Input
from oddwire.readers.text.dates import Calendar
from oddwire.readers.text.values import microseconds, reals
from oddwire.records.settings import LogSettings
from oddwire.records.tables import TIME

LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
EPOCH_UNITS = (1, 1e3, 1e6, 1e9)  # told apart by size: milliseconds before April 1970 would pass for seconds
SERIALS = (25_569, 55_153)  # a spreadsheet's days for 1970 to 2050, or seconds of 1970's first day

# What machines write, which Polars parses many times faster than `SPELLING`.
ZONED = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%d/%b/%Y:%H:%M:%S %z")
UNZONED = ("%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y/%m/%d %H:%M:%S%.f")
COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
FOUR_DIGIT_YEAR = r"^\d{4}\D|^\d\d/\w{3}/\d{4}"
SPELLING = (
    r"(?i)^\s*(?<date>.+?)(?:(?:[T+:._-]|,?\s+)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-6][0-9](?:[.,][0-9]{1,6})?)[0-9]*)?\s*(?<half>[AP]M)?\s*"
    r"(?:(?:UTC|GMT)?(?<sign>[+-])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?|(?<utc>Z|UTC|GMT))?"
    r"\s*(?<zone_name>[A-Z][A-Z .]*)?(?<year>\s[0-9]{4})?)?\s*$"
)


class Clock:
    """Reads the times of one file, in the file's order. `day_first` is for a format that fixes the order of 01/02."""

    def __init__(self, source: Input, settings: LogSettings, day_first: bool | None = None) -> None:
        changed = datetime.fromtimestamp(source.status.st_mtime, UTC) if source.size is not None else datetime.now(UTC)
        day_first = settings.day_first if day_first is None else day_first
        self._calendar = Calendar(changed.date(), settings.year, day_first, source.notes)
        self._zone = settings.timezone
        self._doubts_numbers = settings.year != 1970
        self._compact: str | None = None
        self.previous: datetime | None = None
        """The time of the last row that was read."""

    def parse(self, column: pl.Series, where: Callable[[int], str] = "row {}".format) -> pl.Series:
        """Give times in UTC, and null for what is none. `where` names a row's place, for messages."""
        if self._doubts_numbers and column.count() and not column.dtype.is_temporal():
            self._doubts_numbers = False
            _refuse_serials(column, where)
            self._compact = _compact_pattern(column.drop_nulls().head(1).cast(pl.String))
        if self._compact:
            column = column.cast(pl.String).str.to_datetime(self._compact, strict=False)
        if column.dtype.is_numeric():
            return _from_epoch(column.cast(pl.Float64))
        if column.dtype.is_temporal():
            zoned = getattr(column.dtype, "time_zone", None)
            return _plausible(column.cast(TIME) if zoned else self._localised(column.cast(pl.Datetime("us"))))
        texts = column.cast(pl.String)
        times = self._like_the_first(texts)
        if times.null_count() > texts.null_count():
            times = times.fill_null(_from_epoch(reals(texts)))
        if times.null_count() > texts.null_count():
            rest = (times.is_null() & texts.is_not_null()).arg_true()
            try:
                times = times.scatter(rest, self._spelled(texts.gather(rest), lambda row: where(rest[row])))
            except OddwireError:
                if len(rest) > times.count():  # else they are bad rows among good ones, not the log's style
                    raise
        return _plausible(times)

    def _like_the_first(self, texts: pl.Series) -> pl.Series:
        first = texts.drop_nulls().head(1)
        for pattern in (*UNZONED, *ZONED) if first.str.contains(FOUR_DIGIT_YEAR).any() else ():
            if not first.str.to_datetime(pattern, strict=False).has_nulls():
                times = texts.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
                return times.cast(TIME) if pattern.endswith(("z", "Z")) else self._localised(times)
        return pl.repeat(None, len(texts), dtype=TIME, eager=True)

    def _spelled(self, texts: pl.Series, where: Callable[[int], str]) -> pl.Series:
        parts = texts.str.extract_groups(SPELLING).struct.unnest()
        named_zone = parts["zone_name"].is_not_null() & parts["sign"].is_null() & parts["utc"].is_null()
        days = self._calendar.days(parts["date"] + parts["year"].fill_null(""), where)
        if self._zone == "UTC" and named_zone.all() and days[0]:
            raise OddwireError(
                f"{where(0)}: the zone of {printable(texts[0][:60])!r} has only a local name; "
                "give it as in --timezone Europe/Prague"
            )
        hour, minute, zone_hours, zone_minutes = (
            pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "zone_hours", "zone_minutes")
        )
        half = pl.col("half").str.to_uppercase()
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "PM"))
        offset = (60 * zone_hours + zone_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
        seconds = microseconds(reals(parts["second"])).fill_null(0)
        clock = pl.duration(hours=hour, minutes=minute - offset, microseconds=pl.lit(seconds))
        times = parts.select(pl.when(hour < 24).then(pl.lit(days).cast(pl.Datetime("us")) + clock)).to_series()
        return times.cast(TIME).zip_with(
            parts["sign"].is_not_null() | parts["utc"].is_not_null(), self._localised(times)
        )

    def _localised(self, times: pl.Series) -> pl.Series:
        """Take the first of an hour that the clocks repeat. A time that they skip is none."""
        return times.dt.replace_time_zone(self._zone, ambiguous="earliest", non_existent="null").cast(TIME)


def _refuse_serials(column: pl.Series, where: Callable[[int], str]) -> None:
    numbers = reals(column)
    if 2 * numbers.count() > column.count() and numbers.is_between(*SERIALS).all():
        row = numbers.is_not_null().arg_true()[0]
        raise OddwireError(
            f"{where(row)}: the time {numbers[row]} looks like a spreadsheet's count of days; "
            "format the column as a date and time, or give --year 1970 if it is seconds"
        )


def _compact_pattern(first: pl.Series) -> str | None:
    """Know a date without separators, such as 20240314120000, which as a count would fall in 1970."""
    pattern = COMPACT.get(len(first[0])) if first.str.contains(r"^20[0-9]+$").all() else None
    return pattern if pattern and not first.str.to_datetime(pattern, strict=False).has_nulls() else None


def _from_epoch(numbers: pl.Series) -> pl.Series:
    low, high = numbers.min(), numbers.max()
    if not (isinstance(low, float) and isinstance(high, float) and low >= 0 and high < LATEST):
        number = pl.first()
        scaled = (pl.when(number.is_between(0, LATEST * unit)).then(number / unit) for unit in EPOCH_UNITS)
        numbers = numbers.to_frame().select(pl.coalesce(scaled)).to_series()
    return microseconds(numbers).cast(TIME)


def _plausible(times: pl.Series) -> pl.Series:
    plausible = pl.first().to_physical().is_between(0, int(LATEST * 1e6))
    return times.to_frame().select(pl.when(plausible).then(pl.first())).to_series()
