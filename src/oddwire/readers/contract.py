"""What every input format is, and what it reads with."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import polars as pl

from oddwire.readers.inputs import Input, Stream, open_input
from oddwire.records.settings import FlowSettings, LogSettings
from oddwire.records.tables import TABLES, Batch

if TYPE_CHECKING:
    from oddwire.packets.meter import Builder, Meter, Packets

Progress: TypeAlias = Callable[[int, int | None], None]
"""Called from any thread with the bytes read and, unless an input is a pipe, the bytes in all."""
ORIGINAL = ("original_header", "original_line")


@dataclass
class Ledger:
    """The account of a reading. Readers add to it as they go."""

    records: int = 0
    """Frames, rows or messages read, skipped ones too."""
    bytes: int | None = None
    """The original lengths of frames. Only captures have them."""
    skipped: Counter[str] = field(default_factory=Counter)
    first_skipped: dict[str, str] = field(default_factory=dict)
    skipped_files: dict[str, str] = field(default_factory=dict)
    evicted: Counter[str] = field(default_factory=Counter)
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    blind_spots: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def skip(self, reason: str, count: int, where: str | None = None) -> None:
        """Count records that reach no table. For bad ones, `where` is the first one's "file:line"."""
        if count:
            self.skipped[reason] += count
            if where:
                self.first_skipped.setdefault(reason, where)

    def add(self, other: "Ledger") -> None:
        """Take in another account, which a thread may still be adding to."""
        self.skipped.update(dict(other.skipped))
        self.evicted.update(dict(other.evicted))
        self.records += other.records
        self.bytes = self.bytes if other.bytes is None else (self.bytes or 0) + other.bytes
        self.first_skipped |= {
            why: at for why, at in dict(other.first_skipped).items() if why not in self.first_skipped
        }
        self.skipped_files |= other.skipped_files
        self.saw(other.first_seen, other.last_seen)
        self.blind_spots = [*dict.fromkeys(self.blind_spots + other.blind_spots)]
        self.warnings = [*dict.fromkeys(self.warnings + other.warnings)]

    def saw(self, *times: datetime | None) -> None:
        known = [time for time in (*times, self.first_seen, self.last_seen) if time]
        self.first_seen, self.last_seen = min(known, default=None), max(known, default=None)


@dataclass
class Carry:
    """The rows that readers hold back from one slice of a live input to the next, since more may belong with them."""

    held: dict[str, pl.DataFrame] = field(default_factory=dict)
    ending: bool = False
    """Set once a slice is read. What a reader gives from then on is still held, and so is only tentative."""

    def keep(self, name: str, rows: pl.DataFrame | None) -> None:
        self.ending = True
        if rows is not None:
            self.held[name] = rows


class Share(NamedTuple):
    """One of so many shares of the host pairs in captures. The first accounts for all the frames."""

    number: int
    among: int


WHOLE = Share(0, 1)


class Tap(Protocol):
    """Sees every packet on its way into a meter, and adds batches of its own."""

    def add(self, batch: "Packets") -> Iterator["Builder"]: ...
    def flush(self, now: int) -> Iterator["Builder"]: ...
    def finish(self) -> Iterator["Builder"]: ...
    def account(self, ledger: Ledger) -> None: ...


class Matcher(Protocol):
    """Looks for signatures while the input is read."""

    tables: frozenset[str]
    """Those that it looks at."""
    has_rules: bool
    counts_across_pairs: bool
    """Whether a rule's threshold adds up the traffic of several host pairs."""

    def tap(self, meter: "Meter", reading: "Reading") -> Tap | None: ...
    def hits(self, batch: Batch, from_packets: bool) -> Iterator[pl.DataFrame]: ...
    def account(self, ledger: Ledger) -> None: ...


@dataclass
class Reading:
    """One run over the inputs."""

    flow_settings: FlowSettings = field(default_factory=FlowSettings)
    log_settings: LogSettings = field(default_factory=LogSettings)
    tables: frozenset[str] = frozenset(TABLES) - {"payloads"}
    """The tables that are wanted. A reader may spare itself the others."""
    labels: bool = False
    """Whether flows should carry the log's own verdict, if it has one, in a `label` column."""
    matcher: Matcher | None = None
    lines: bool = False
    """Whether rows that are one line each should carry the columns of `ORIGINAL`."""
    ledger: Ledger = field(default_factory=Ledger)
    progress: Progress | None = None
    carry: Carry | None = None
    share: Share = WHOLE
    total_bytes: int | None = None
    _bytes_done: int = 0

    @contextmanager
    def open(self, source: Input) -> Iterator[Stream]:
        """Give the input's uncompressed bytes. Reports progress, and warns if they were cut off."""
        with open_input(source) as stream:
            stream.on_read = self._report
            yield stream
            self._bytes_done += stream.position
            if stream.cut_off:
                self.ledger.warnings.append(f"{source.name} is cut off; all that comes before the cut was read")

    def _report(self, position: int) -> None:
        if self.progress:
            self.progress(self._bytes_done + position, self.total_bytes)


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[bytes], bool]
    """Judges by the first `HEAD_SIZE` uncompressed bytes."""
    read: Callable[[Sequence[Input], Reading], Iterator[Batch]]
    """Reads all the inputs of this format. Leaves out the columns that it lacks, and they become null."""
    has_header: bool = True
    """Whether, unless it is JSON, its first lines may name its columns."""
    stand_alone: Callable[[Sequence[Input]], bool] = lambda inputs: False
    """Whether these files give the same rows if each is read by itself."""
