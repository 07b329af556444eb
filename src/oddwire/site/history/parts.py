"""The history's files. Their names say all about them, so that no index can disagree or need room on a full disk."""

import io
import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from oddwire.outputs.files import whole_file
from oddwire.readers.inputs import HISTORY_FOLDER
from oddwire.records.tables import EPOCH, FLOWS
from oddwire.site.folder import Site

IDENTITY = ["start", "src_ip", "src_port", "dst_ip", "dst_port", "proto"]
_COUNTS = ["src_packets", "dst_packets", "src_bytes", "dst_bytes"]
STORED = pl.Schema(
    {name: FLOWS[name] for name in ("start", "end", *IDENTITY[1:], *_COUNTS, "state", "service", "dst_name")}
)
LIVE, SCANNED, OPEN = "live", "scanned", "open"  # each part of the last series replaces the one before
ROLL_UPS = ("peers", "hours")
ROW_GROUP = 1 << 14  # the least that a query must read
QUICK_ROW_GROUP = 1 << 16  # for new flows, since it is written faster
SECOND = timedelta(seconds=1)
UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException)  # one changed bit may give any of them
NAME = re.compile(rf"({LIVE}|{SCANNED}|{OPEN})((?:_-?\d+){{7}})\.parquet")


@dataclass(frozen=True)
class Part:
    """Times are Unix seconds."""

    path: Path
    series: str
    first: int
    last: int
    """Parts count up within a series. A merged one has the range of those that it replaces."""
    flush: int
    """The sensor's number for it, or 0 if it cannot be taken back."""
    rows: int
    clock: int
    """The data's own time when it was stored."""
    earliest: int
    latest: int

    def roll_up(self, kind: str) -> Path:
        return self.path.with_suffix(f".{kind}")

    @property
    def files(self) -> list[Path]:
        return [self.path, *map(self.roll_up, ROLL_UPS)]

    @property
    def is_rolled_up(self) -> bool:
        return all(self.roll_up(kind).exists() for kind in ROLL_UPS)

    def remove(self) -> None:
        for path in self.files:
            with suppress(FileNotFoundError, PermissionError):  # Windows, while it is read; a later sweep gets it
                path.unlink()


def folder_of(site: Site) -> Path:
    return site.folder / HISTORY_FOLDER


def seconds(time: datetime) -> int:
    return (time - EPOCH) // SECOND


def all_parts(folder: Path) -> list[Part]:
    """In the order of their series, a merged part before those that it replaces."""
    names, again = None, _names(folder)
    while names != again:  # a listing that runs beside a merge may miss both the old files and the new
        names, again = again, _names(folder)
    found = filter(None, map(NAME.fullmatch, again))
    parts = [Part(folder / name[0], name[1], *map(int, name[2].split("_")[1:])) for name in found]
    return sorted(parts, key=lambda part: (part.series, part.first, -part.last))


def standing(parts: list[Part]) -> list[Part]:
    """Leave out those that another replaces."""
    covered: defaultdict[str, int] = defaultdict(int)
    kept = []
    for part in parts:
        if part.series != OPEN and part.last > covered[part.series]:
            covered[part.series] = part.last
            kept.append(part)
    return kept + of_series(parts, OPEN)[-1:]


def of_series(parts: list[Part], series: str) -> list[Part]:
    return [part for part in parts if part.series == series]


def next_serial(parts: list[Part]) -> int:
    return max((part.last for part in parts), default=0) + 1


def storable(flows: pl.DataFrame, *others: str) -> pl.DataFrame:
    """A flow with no time could be neither found nor expired."""
    rows = flows.select(*STORED, *others)
    if rows["start"].has_nulls() or rows["end"].has_nulls():
        rows = rows.with_columns(start=pl.coalesce("start", "end"), end=pl.coalesce("end", "start"))
        return rows.drop_nulls("start")
    return rows


def middle(flows: pl.DataFrame) -> int:
    """A time for these flows that a few wild timestamps do not move."""
    return int(flows.select(pl.col("end").dt.epoch("s").median()).item() or 0)


def describe(folder: Path, flows: pl.DataFrame, series: str, serials: tuple[int, int], flush: int, clock: int) -> Part:
    start, end = (pl.col(name).dt.epoch("s") for name in ("start", "end"))
    extent = flows.select(start.min(), pl.max_horizontal(start.max(), end.max()).alias("end") + 1).fill_null(0).row(0)
    numbers = (*serials, flush, len(flows), clock, *extent)
    return Part(folder / f"{series}_{'_'.join(map(str, numbers))}.parquet", series, *numbers)


def encoded(rows: pl.DataFrame, row_group: int = ROW_GROUP) -> bytes:
    rows.write_parquet(buffer := io.BytesIO(), compression="zstd", compression_level=1, row_group_size=row_group)
    return buffer.getvalue()


def save(path: Path, content: bytes) -> None:
    with whole_file(path, private=True) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def scan(paths: list[Path], file_column: str | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(paths, glob=False, hive_partitioning=False, include_file_paths=file_column)


def read_whole(part: Part) -> pl.DataFrame:
    rows = scan([part.path]).collect()
    if any(rows.schema.get(name) != dtype for name, dtype in STORED.items()):
        raise pl.exceptions.SchemaError("a column is not as it was stored")
    return rows


def _names(folder: Path) -> set[str]:
    try:
        return {path.name for path in folder.iterdir()}
    except FileNotFoundError:
        return set()
