"""Reads inputs of any mix of formats into the same tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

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
        self.reading, self._ledger, self._files = reading, reading.ledger, len(inputs)
        self.tables = reading.tables
        self.groups: defaultdict[Format, list[Input]] = defaultdict(list)
        self._intake = Intake(reading)
        self._alike: defaultdict[object, list[Input]] = defaultdict(list)
        for source in inputs:
            try:
                self._sort_in(source)
            except OddwireError as error:
                if not source.from_folder:
                    raise
                self._ledger.skipped_files[source.name] = str(error).removeprefix(f"{source.name} ")
        self.inputs = [source for group in self.groups.values() for source in group]
        """Those that are of a known format, and no copies."""
        self._settled: Inspection | None = None
        sizes = [source.size for source in self.inputs]
        reading.total_bytes = None if None in sizes else sum(filter(None, sizes))

    def schema(self, table: str) -> pl.Schema:
        return self._intake.schema(table)

    def inputs_in(self, kind: Format) -> list[Input]:
        return self.groups.get(kind, [])

    @property
    def flow_ids(self) -> int:
        return self._intake.next_flow_id

    def batches(self) -> Iterator[Batch]:
        yield from self.unchecked_batches()
        self._require_some_use()

    def unchecked_batches(self) -> Iterator[Batch]:
        """For a portion of the inputs, which may well be of no use by itself."""
        for kind, inputs in self.groups.items():
            first_id = self._intake.next_flow_id
            for batch in kind.read(inputs, self.reading):
                yield from self._intake.batches(batch, kind is CAPTURE, first_id)

    def settle(self, accounts: Iterable[Inspection]) -> None:
        """Take the accounts of other readers, which have read the inputs in this one's place."""
        self._settled = sum(accounts, self._intake.inspection())
        self._require_some_use()

    def inspection(self) -> Inspection:
        """Account for what `batches` read."""
        if self._settled:
            return self._settled
        ledger = self._ledger
        files = {
            kind.name: sum(source.name not in ledger.skipped_files for source in inputs)
            for kind, inputs in self.groups.items()
        }
        return self._intake.inspection(files)

    def _require_some_use(self) -> None:
        read = self.inspection()
        if len(read.skipped_files) == self._files:
            name, reason = next(iter(read.skipped_files.items()))
            others = f"none of the {counted(self._files, 'file')} can be read: " if self._files > 1 else ""
            raise OddwireError(f"{others}{name} {reason}")
        if read.first_skipped and read.nothing_usable:
            reason, where = next(iter(read.first_skipped.items()))
            raise OddwireError(f"no record can be used; the first bad one is at {where} ({reason})")

    def _sort_in(self, source: Input) -> None:
        head = head_of(source)
        alike = self._alike[hash(head)] if head and source.size else []
        if twin := next((other for other in alike if other.digest == source.digest), None):
            self._ledger.skipped_files[source.name] = f"is a copy of {twin.name}"
        elif kind := format_of(head):
            self.groups[kind].append(source)
            alike.append(source)
        else:
            raise OddwireError(f"{source.name} {why_unknown(head)}")


def why_unknown(head: bytes) -> str:
    for magic, kind in OTHER_CAPTURE_FORMATS.items():
        if head.startswith(magic):
            return f"is a {kind} capture; convert it with: editcap -F pcapng IN OUT"
    return "is not a capture, a log or a flow export that Oddwire knows" if head else "is empty"
