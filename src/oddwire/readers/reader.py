"""Reads inputs of any mix of formats into the same tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from oddwire.errors import OddwireError
from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import Format, Reading
from oddwire.readers.formats import format_of
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.intake import Intake
from oddwire.records.inspection import Inspection
from oddwire.records.tables import Batch
from oddwire.records.wording import counted

OTHER_CAPTURE_FORMATS = {b"snoop\0\0\0": "Solaris snoop", b"GMBU": "Microsoft Network Monitor", b"XCP\0": "NetXRay"}


class Reader:
    def __init__(self, inputs: Sequence[Input], reading: Reading) -> None:
        self._reading, self._ledger, self._files = reading, reading.ledger, len(inputs)
        self.tables = reading.tables
        self._groups: defaultdict[Format, list[Input]] = defaultdict(list)
        self._intake = Intake(reading)
        self._alike: defaultdict[object, list[Input]] = defaultdict(list)
        for source in inputs:
            try:
                self._sort_in(source)
            except OddwireError as error:
                if not source.from_folder:
                    raise
                self._ledger.skipped_files[source.name] = str(error).removeprefix(f"{source.name} ")
        sizes = [source.size for group in self._groups.values() for source in group]
        reading.total_bytes = None if None in sizes else sum(filter(None, sizes))

    def schema(self, table: str) -> pl.Schema:
        return self._intake.schema(table)

    def inputs_in(self, kind: Format) -> list[Input]:
        return self._groups.get(kind, [])

    def batches(self) -> Iterator[Batch]:
        for kind, inputs in self._groups.items():
            first_id = self._intake.next_flow_id
            for batch in kind.read(inputs, self._reading):
                yield from self._intake.batches(batch, kind is CAPTURE, first_id)
        if len(skipped := self._ledger.skipped_files) == self._files:
            name, reason = next(iter(skipped.items()))
            others = f"none of the {counted(self._files, 'file')} can be read: " if self._files > 1 else ""
            raise OddwireError(f"{others}{name} {reason}")
        if self._ledger.first_skipped and self.inspection().nothing_usable:
            reason, where = next(iter(self._ledger.first_skipped.items()))
            raise OddwireError(f"no record can be used; the first bad one is at {where} ({reason})")

    def inspection(self) -> Inspection:
        """Account for what `batches` read."""
        ledger = self._ledger
        files = {
            kind.name: sum(source.name not in ledger.skipped_files for source in inputs)
            for kind, inputs in self._groups.items()
        }
        return self._intake.inspection(files)

    def _sort_in(self, source: Input) -> None:
        head = head_of(source)
        alike = self._alike[hash(head)] if head and source.size else []
        if twin := next((other for other in alike if other.digest == source.digest), None):
            self._ledger.skipped_files[source.name] = f"is a copy of {twin.name}"
        elif kind := format_of(head):
            self._groups[kind].append(source)
            alike.append(source)
        else:
            raise OddwireError(f"{source.name} {why_unknown(head)}")


def why_unknown(head: bytes) -> str:
    for magic, kind in OTHER_CAPTURE_FORMATS.items():
        if head.startswith(magic):
            return f"is a {kind} capture; convert it with: editcap -F pcapng IN OUT"
    return "is not a capture, a log or a flow export that Oddwire knows" if head else "is empty"
