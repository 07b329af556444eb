"""The rows of one chunk while they are parsed. Every row that leaves is counted."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from oddwire.errors import printable
from oddwire.readers.contract import ORIGINAL, Ledger
from oddwire.readers.text import values
from oddwire.readers.text.lines import CUT_OFF, Chunk
from oddwire.readers.text.times import Clock
from oddwire.records.inspection import NOT_NEEDED

LINE = "_line"
"""The column with each row's index in its chunk."""
TEXT = "_text"
MALFORMED = "malformed_line"
WITH_PORT = r"^(?<ip>[0-9.]+|\[.+\]):(?<port>[0-9]{1,5})$"
CUT_TIME_GAP = timedelta(days=20 * 365)
MOST_REASONS, LONGEST_REASON = 64, 60


def not_needed(table: str) -> str:
    """The reason for skipping the rows of a table that nobody asked for."""
    return table + NOT_NEEDED


@dataclass
class Rows:
    """Methods that take names of columns parse them in place, and pass over those that the frame lacks."""

    frame: pl.DataFrame
    chunk: Chunk
    ledger: Ledger

    @classmethod
    def of_lines(cls, chunk: Chunk, ledger: Ledger, blank: str = r"^\s*$") -> "Rows":
        """Count each line that is not blank as a record, and put it in the column `TEXT`."""
        frame = chunk.lines().to_frame(TEXT).with_row_index(LINE).filter(~pl.col(TEXT).str.contains(blank))
        size = len(frame)  # apart, since a call lets in the thread that counts lost lines
        ledger.records += size
        return cls(frame, chunk, ledger)

    def part(self, frame: pl.DataFrame) -> "Rows":
        return Rows(frame, self.chunk, self.ledger)

    def add(self, *columns: pl.Expr | pl.Series, **named: pl.Expr | pl.Series) -> None:
        self.frame = self.frame.with_columns(*columns, **named)

    def keep_lines(self, header: str = "") -> None:
        self.add(pl.lit(header).alias(ORIGINAL[0]), self.chunk.lines().gather(self.frame[LINE]).alias(ORIGINAL[1]))

    def ignore(self, useless: pl.Expr | pl.Series, reason: str) -> None:
        """Skip rows that are sound but of no use."""
        self.ledger.skip(reason, len(self._remove(useless)))

    def ignore_all(self, reason: str) -> None:
        self.ledger.skip(reason, len(self.frame))
        self.frame = self.frame.clear()

    def ignore_each(self, reason: pl.Expr) -> None:
        """Like `ignore`, for the rows that have a reason. Reasons come from the log, so only so many are told apart."""
        reasons = self.frame.select(reason.str.head(LONGEST_REASON)).to_series()
        for name, count in reasons.drop_nulls().value_counts(sort=True, name="rows").iter_rows():
            has_room = name in self.ledger.skipped or len(self.ledger.skipped) < MOST_REASONS
            self.ledger.skip(printable(name) if has_room else "other_records", count)
        self._remove(reasons.is_not_null())

    def reject(self, bad: pl.Expr | pl.Series, reason: str) -> None:
        """Skip bad rows, and note where the first one is."""
        if len(lines := self._remove(bad)):
            cut = lines.is_in(self.chunk.unended)
            for why, found in ((reason, lines.filter(~cut)), (CUT_OFF, lines.filter(cut))):
                if len(found):
                    self.ledger.skip(why, len(found), self.chunk.where(found[0]))

    def extract(self, pattern: str) -> None:
        """Make columns of the named groups that `TEXT` matches, and reject the other lines."""
        self.reject(~pl.col(TEXT).str.contains(pattern), MALFORMED)
        self.add(pl.col(TEXT).str.extract_groups(pattern).struct.unnest())

    def parse(self, parser: Callable[[pl.Series], pl.Series], reason: str, *names: str, required: bool = False) -> None:
        """Reject the rows whose value the parser turns to null and, if `required`, those that have none."""
        for name in names:
            if name in self.frame:
                written = self.frame[name]
                parsed = parser(written).alias(name)
                self.frame = pl.DataFrame([parsed if column.name == name else column for column in self.frame])
                if parsed.null_count() > (0 if required else written.null_count()):
                    bad = parsed.is_null() & (written.is_not_null() | required)
                    is_doubtful = written.dtype == pl.String and written.str.contains(values.DOUBTFUL_DOT).all()
                    self.reject(bad, "dot_may_be_decimal_or_thousands" if is_doubtful and written.count() else reason)

    def times(self, clock: Clock, *names: str, required: bool = True) -> None:
        self.parse(lambda times: clock.parse(times, self._where), "bad_time", *names, required=required)
        if required and names[0] in self.frame and len(times := self.frame[names[0]]):
            if self.chunk.unended:  # seconds that lost their last digits are still a time, but decades early
                is_early = times.shift(fill_value=clock.previous) - times > CUT_TIME_GAP
                self.reject(self.frame[LINE].is_in(self.chunk.unended) & is_early, CUT_OFF)
            clock.previous = times[-1]

    def addresses(self, *names: str, required: bool = True) -> None:
        self.parse(values.addresses, "bad_address", *names, required=required)

    def hosts(self, *names: str) -> None:
        """Parse addresses that a row is worth keeping without. A looked-up or anonymised one gives null."""
        self.add(*(values.addresses(self.frame[name]) for name in names))

    def split_port(self, side: str) -> None:
        """Take a port that is written after an address, as in 192.0.2.1:80 or [::1]:80."""
        ip, port = f"{side}_ip", f"{side}_port"
        parts = pl.col(ip).cast(pl.String).str.extract_groups(WITH_PORT).struct
        self.add(**{ip: pl.coalesce(parts["ip"], ip), port: pl.coalesce(f"^{port}$", parts["port"])})

    def ends(self, *, required: bool = True) -> None:
        """Parse the columns that say who talked to whom."""
        self.addresses("src_ip", "dst_ip", required=required)
        self.ports("src_port", "dst_port")
        self.protocols("proto")

    def ports(self, *names: str) -> None:
        self.parse(values.ports, "bad_port", *names)

    def protocols(self, *names: str) -> None:
        self.parse(values.protocols, "unknown_protocol", *names)

    def counts(self, *names: str) -> None:
        self.parse(values.counts, "bad_number", *names)

    def seconds(self, *names: str) -> None:
        self.parse(values.seconds, "bad_duration", *names)

    def _where(self, row: int) -> str:
        return self.chunk.where(self.frame[LINE][row])

    def _remove(self, which: pl.Expr | pl.Series) -> pl.Series:
        mask = (which if isinstance(which, pl.Series) else self.frame.select(which).to_series()).fill_null(False)
        if not mask.any():
            return self.frame[LINE].clear()
        lines, self.frame = self.frame[LINE].filter(mask), self.frame.filter(~mask)
        return lines
