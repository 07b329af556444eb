"""Reads a growing log a slice at a time, with the readers that a scan uses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

import polars as pl

from oddwire.errors import OddwireError
from oddwire.readers.contract import Carry, Format, Ledger, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.intake import Intake
from oddwire.readers.live.contract import Position
from oddwire.records.tables import TIME, Batch, joined, times_of

FIRST_FLOW_ID = 1 << 48  # above those of captures in the same folder
MOST_NOTES = 100


class Slices:
    def __init__(self, reading: Reading, resume: Position) -> None:
        self._reading, self.intake = reading, Intake(reading)
        self.intake.next_flow_id = FIRST_FLOW_ID
        self._held: dict[str, Batch] = dict(resume.get("held", {}))
        self._tentative: dict[str, Batch] = dict(resume.get("tentative", {}))

    def position(self) -> Position:
        return {"held": dict(self._held), "tentative": dict(self._tentative)}

    def read(self, kind: Format, inputs: Sequence[Input], where: str | None = None) -> Iterator[Batch]:
        """A slice does not know its lines' numbers, so bad ones are said to be `where`."""
        carry, ledger, tentative = Carry(dict(self._held.get(kind.name, {}))), Ledger(), []
        try:
            for batch in kind.read(inputs, replace(self._reading, ledger=ledger, carry=carry)):
                if carry.ending:
                    tentative.append(_unnumbered(batch))
                else:
                    yield self.intake.take([_unnumbered(batch)])
        except OddwireError as error:
            ledger.skipped_files[inputs[0].name] = str(error).removeprefix(f"{inputs[0].name} ")
        if carry.ending:
            self._held[kind.name], self._tentative[kind.name] = carry.held, Intake(self._scratch()).take(tentative)
            vars(self).pop("tentative", None)
        ledger.first_skipped = {why: where or line for why, line in ledger.first_skipped.items()}
        (total := self._reading.ledger).add(ledger)
        total.warnings = total.warnings[-MOST_NOTES:]
        total.skipped_files = dict([*total.skipped_files.items()][-MOST_NOTES:])

    def time_of(self, kind: Format, source: Input) -> datetime | None:
        """Look at a slice without taking it."""
        scratch = Slices(self._scratch(), {})
        return time_of(joined([*scratch.read(kind, [source]), scratch.finish()]))

    @cached_property
    def tentative(self) -> Batch:
        """The same object, until it changes."""
        batch = dict(joined(self._tentative.values()))
        if "flows" in batch:
            batch["flows"] = batch["flows"].with_columns(flow_id=-1 - pl.int_range(pl.len()))
        return batch

    def finish(self) -> Batch:
        held, self._held, self._tentative, self.tentative = self.tentative, {}, {}, {}
        return self.intake.take([_unnumbered(held)])

    def _scratch(self) -> Reading:
        return replace(self._reading, ledger=Ledger(), matcher=None)


def _unnumbered(batch: Batch) -> Batch:
    return {name: rows.drop("flow_id", strict=False) for name, rows in batch.items()}


def time_of(batch: Batch) -> datetime | None:
    """How far a batch has come: neither a few wild times nor the future count."""
    times = pl.concat([pl.Series(dtype=TIME), *map(times_of, batch.values())])
    return times.filter(times <= datetime.now(UTC)).quantile(0.9, "lower")  # type: ignore[return-value]
