"""Reads a growing log a slice at a time, with the readers that a scan uses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

import polars as pl

from oddwire.errors import OddwireError
from oddwire.readers.contract import Carry, Format, Ledger, Reading
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.intake import Intake
from oddwire.readers.live.contract import Position
from oddwire.readers.live.growing import Cutter
from oddwire.records.tables import TIME, Batch, joined, times_of

FIRST_FLOW_ID = 1 << 48  # above those of captures in the same folder
MOST_NOTES = 100
REFUSED_LINES = "log lines that could not be read"


class Slices:
    def __init__(self, reading: Reading, resume: Position) -> None:
        self._reading, self.intake = reading, Intake(reading)
        self.intake.next_flow_id = FIRST_FLOW_ID
        self.refusal: str | None = None
        """Why the last slice could not be read."""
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
            why = re.sub(rf"^{re.escape(inputs[0].name)}(:\d+:)? ", _instead_of_place, str(error))
            ledger.skipped_files[inputs[0].name] = why
        self.refusal = ledger.skipped_files.get(inputs[0].name)
        if carry.ending:
            self._held[kind.name], self._tentative[kind.name] = carry.held, Intake(self._scratch()).take(tentative)
            vars(self).pop("tentative", None)
        ledger.first_skipped = {why: where or line for why, line in ledger.first_skipped.items()}
        (total := self._reading.ledger).add(ledger)
        total.skipped_files = {name: why for name, why in total.skipped_files.items() if name != inputs[0].name}
        total.skipped_files |= ledger.skipped_files
        total.warnings = total.warnings[-MOST_NOTES:]
        total.skipped_files = dict([*total.skipped_files.items()][-MOST_NOTES:])

    def start_of(self, kind: Format, source: Input) -> datetime | None:
        """Look at a log's first lines without taking them. The very first may be a flow that ends long after."""
        try:
            lines = Cutter().cut(head_of(source))
        except OddwireError:  # it was rotated away
            return None
        scratch = Slices(self._scratch(), {})
        return time_of(joined([*scratch.read(kind, [replace(source, content=lines)]), scratch.finish()]), 0.1)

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


def _instead_of_place(place: re.Match[str]) -> str:
    return "cannot be read: " if place[1] else ""


def _unnumbered(batch: Batch) -> Batch:
    return {name: rows.drop("flow_id", strict=False) for name, rows in batch.items()}


def time_of(batch: Batch, share: float = 0.9) -> datetime | None:
    """How far a batch has come: neither a few wild times nor the future count."""
    times = pl.concat([pl.Series(dtype=TIME), *map(times_of, batch.values())])
    return times.filter(times <= datetime.now(UTC)).quantile(share, "lower")  # type: ignore[return-value]
