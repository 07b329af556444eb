"""Flows as a model sees them."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import polars as pl

from oddwire.errors import OddwireError

DURATION = ((pl.col("end") - pl.col("start")).dt.total_microseconds() / 1e6).round(6).alias("duration")
ROWS_PER_GROUP = 1 << 14
MARK_EVERY, MARKS_AT_ONCE = 1024, 256  # flows are cut into batches at the start times of a sample


def with_duration(rows: pl.DataFrame) -> pl.DataFrame:
    """Times are never features, but the span between a flow's two is. Other tables pass unchanged."""
    if "duration" in rows or not {"start", "end", "src_ip", "dst_ip"} <= set(rows.columns):
        return rows
    if rows["start"].dtype == rows["end"].dtype == pl.String:
        times = pl.col("start", "end").str.strip_chars("Z ").str.replace(" ", "T")
        times = times.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False)
        return rows.with_columns(rows.select(times).select(DURATION))
    return rows.with_columns(DURATION) if rows.schema["start"] == rows.schema["end"] == pl.Datetime else rows


class ByStart:
    """Sorts flows, which sensors report as they end, through temporary files so that memory stays bounded."""

    def __enter__(self) -> Self:
        self._folder = TemporaryDirectory(prefix="oddwire-")
        self._files: list[Path] = []
        self._marks: list[int] = []
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def add(self, flows: pl.DataFrame) -> None:
        self._files.append(file := Path(self._folder.name, f"{len(self._files)}.parquet"))
        flows = flows.with_columns(_order=pl.col("start").dt.epoch().fill_null(0)).sort("_order")
        self._marks += flows["_order"].gather_every(MARK_EVERY).to_list()
        try:
            flows.write_parquet(file, compression="lz4", row_group_size=ROWS_PER_GROUP)
        except (OSError, pl.exceptions.ComputeError) as error:
            raise OddwireError(f"cannot sort the flows in {file.parent} ({error}); set TMPDIR") from None

    def batches(self) -> Iterator[pl.DataFrame]:
        cuts = sorted(set(sorted(self._marks)[::MARKS_AT_ONCE]))
        for first, last in zip(cuts, [*cuts[1:], 2**63 - 1], strict=False):
            flows = pl.scan_parquet(self._files, glob=False).filter(pl.col("_order").is_between(first, last, "left"))
            yield flows.collect().sort("_order", "flow_id").drop("_order")
