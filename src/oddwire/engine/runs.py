"""Runs the two stages over files: with one reader, or spread over cores or a cluster."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Protocol

import polars as pl

from oddwire.engine.analysis import Analysis
from oddwire.engine.spread.crews import spreading
from oddwire.engine.summaries import Digest, Summaries
from oddwire.readers.ahead import ahead
from oddwire.readers.reader import Reader
from oddwire.records.incidents import Scan
from oddwire.records.tables import Batch, own_strings

BATCHES_AHEAD = 1


class Stage(Protocol):
    """Adds tables to the batches, wherever they are read."""

    needs_all_flows: bool

    def batches(self, batches: Iterable[Batch]) -> Iterator[Batch]: ...
    def account(self, counts: Counter[str]) -> None: ...


class Keeper(Protocol):
    """Keeps some columns of the flows, on this machine."""

    @property
    def columns(self) -> Sequence[str]: ...
    def passing(self, batches: Iterable[Batch]) -> Iterator[Batch]: ...


def analyse(
    reader: Reader,
    analysis: Analysis,
    stage: Stage | None = None,
    keeper: Keeper | None = None,
    scheduler: str | None = None,
) -> Scan:
    staged, kept = stage.batches if stage else iter, keeper.passing if keeper else iter
    with spreading(reader, scheduler, locally=not stage, whole=bool(stage and stage.needs_all_flows)) as spread:
        if spread:
            job = partial(_digested, analysis.new_summaries, staged, keeper.columns if keeper else ())
            for _ in kept(_less_digests(spread.run(job), analysis.summaries)):
                pass
        else:
            with closing(ahead(kept(staged(reader.batches())), BATCHES_AHEAD)) as ready:
                for batch in ready:
                    analysis.add(batch)
    if stage:
        stage.account(analysis.summaries.counts)
    return analysis.conclude(reader.inspection())


def _digested(
    new_summaries: Callable[[], Summaries],
    staged: Callable[[Iterable[Batch]], Iterator[Batch]],
    columns: Sequence[str],
    batches: Iterable[Batch],
) -> Iterator[Batch | Digest]:
    """Yield these columns of the flows, and in the end the summaries. Nothing else leaves a worker."""
    summaries = new_summaries()
    with closing(ahead(staged(batches), BATCHES_AHEAD)) as ready:
        for batch in ready:
            summaries.add(batch)
            if columns and "flows" in batch:
                yield {"flows": own_strings(batch["flows"].select(columns))}
    yield summaries.digest()


def _less_digests(items: Iterable[Batch | Digest], summaries: Summaries) -> Iterator[Batch]:
    for item in items:
        if isinstance(item, Digest):
            summaries.take(item)
        else:
            yield item


def table_batches(reader: Reader, table: str, scheduler: str | None = None) -> Iterator[pl.DataFrame]:
    """Yield at least one batch, so that even an empty table has its columns."""
    schema = reader.schema(table)
    with spreading(reader, scheduler) as spread:
        if spread:
            for rows in spread.run(lambda batches: map(own_strings, _rows_of(table, schema, batches))):
                yield rows.with_columns(pl.col("^flow_id$") + spread.first_flow_id)
        else:
            with closing(ahead(reader.batches(), BATCHES_AHEAD)) as batches:
                yield from _rows_of(table, schema, batches)
    yield schema.to_frame()


def _rows_of(table: str, schema: pl.Schema, batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
    return (batch[table].select(schema.names()) for batch in batches if table in batch)


def whole_table(batches: Iterable[pl.DataFrame], by_start: bool = False) -> pl.DataFrame:
    rows = pl.concat(batches)
    key = "time" if "flow_id" not in rows else "start" if by_start else "flow_id"
    order = rows.select(pl.arg_sort_by(key, maintain_order=True)).to_series()
    # One column at a time, so that the table is never in memory twice.
    return pl.DataFrame([rows.drop_in_place(column).rechunk().gather(order) for column in rows.columns])
