"""Reads a reader's inputs in portions, and keeps one account of them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from oddwire.engine.spread.cores import local_plan
from oddwire.engine.spread.portions import Portion, cluster_portions
from oddwire.errors import OddwireError
from oddwire.readers.contract import Ledger, Reading
from oddwire.readers.reader import Reader
from oddwire.records.inspection import Inspection
from oddwire.records.tables import Batch

Item = TypeVar("Item")


class Crew(Protocol):
    def run(self, work: Callable[[Portion], Iterable[Item]], portions: Sequence[Portion]) -> Iterator[Item]:
        """Yield what the work yields, in the order of the portions."""


class Account(NamedTuple):
    read: Inspection
    size: int
    flow_ids: int


class Spread:
    def __init__(self, reader: Reader, crew: Crew, portions: Sequence[Portion]) -> None:
        self._reader, self._crew, self._portions = reader, crew, portions
        self.first_flow_id = 0
        """What to add to the ids of the portion whose items are being yielded."""

    def run(self, job: Callable[[Iterable[Batch]], Iterable[Item]]) -> Iterator[Item]:
        """Yield what the job makes of each portion's batches. Afterwards the reader has the account."""
        reading, done, accounts = self._reader.reading, 0, []
        for item in self._crew.run(partial(_work, replace(reading, progress=None), job), self._portions):
            if not isinstance(item, Account):
                yield item
                continue
            accounts.append(item.read)
            done, self.first_flow_id = done + item.size, self.first_flow_id + item.flow_ids
            if reading.progress:
                reading.progress(done, reading.total_bytes)
        self._reader.settle(accounts)


@contextmanager
def spreading(
    reader: Reader, scheduler: str | None, *, locally: bool = True, whole: bool = False
) -> Iterator[Spread | None]:
    """Give None where the reader had best do it all. A job that must see the `whole` input gets it as one portion."""
    if scheduler is None:
        yield Spread(reader, *plan) if locally and (plan := local_plan(reader)) else None
    elif not reader.inputs:
        yield None  # it has only to say why
    else:
        from oddwire.engine.spread.cluster import connected

        with connected(scheduler) as cluster:
            portions = [Portion(reader.inputs)] if whole else [*cluster_portions(reader, cluster.workers)]
            yield Spread(reader, cluster, portions)


def _work(
    reading: Reading, job: Callable[[Iterable[Batch]], Iterable[Item]], portion: Portion
) -> Iterator[Item | Account]:
    reader = Reader(portion.inputs, replace(reading, ledger=Ledger(), share=portion.share))
    # Each file was readable when it was given out. To skip one now would lose a part of the result.
    for name, why in reader.reading.ledger.skipped_files.items():
        raise OddwireError(f"for a worker, {name} {why}")
    yield from job(reader.unchecked_batches())
    read = reader.inspection()
    yield Account(replace(read, files={}) if portion.share.number else read, portion.size, reader.flow_ids)
