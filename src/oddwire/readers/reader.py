"""Reads inputs of any mix of formats into the same tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import polars as pl
import polars.selectors as cs

from oddwire.errors import OddwireError
from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import ORIGINAL, Format, Reading
from oddwire.readers.formats import formats
from oddwire.readers.inputs import Input, head_of
from oddwire.records.inspection import Inspection
from oddwire.records.masking import mask_secrets
from oddwire.records.tables import FLOW_REVISIONS, OWN_ALERTS, TABLES, Batch
from oddwire.records.wording import counted

OTHER_CAPTURE_FORMATS = {b"snoop\0\0\0": "Solaris snoop", b"GMBU": "Microsoft Network Monitor", b"XCP\0": "NetXRay"}


class Reader:
    def __init__(self, inputs: Sequence[Input], reading: Reading) -> None:
        self._reading, self._ledger, self._files = reading, reading.ledger, len(inputs)
        self.tables = reading.tables
        self._groups: defaultdict[Format, list[Input]] = defaultdict(list)
        self._rows: Counter[str] = Counter()
        self._next_flow_id = 0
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
        if table == "alerts" and self._reading.matcher:
            return OWN_ALERTS
        labelled = table == "flows" and self._reading.labels
        return pl.Schema({**TABLES[table], **({"label": pl.String()} if labelled else {})})

    def inputs_in(self, kind: Format) -> list[Input]:
        return self._groups.get(kind, [])

    def batches(self) -> Iterator[Batch]:
        matcher = self._reading.matcher
        for kind, inputs in self._groups.items():
            first_id = self._next_flow_id
            for batch in kind.read(inputs, self._reading):
                yield (
                    tables := {name: self._conform(name, rows, first_id) for name, rows in batch.items() if len(rows)}
                )
                for hits in matcher.hits(tables, kind is CAPTURE) if matcher else ():
                    yield {"alerts": self._conform("alerts", hits, first_id)}
        if matcher:
            matcher.account(self._ledger)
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
        return Inspection(
            records=ledger.records,
            bytes=ledger.bytes,
            used=ledger.records - ledger.skipped.total(),
            skipped=dict(ledger.skipped),
            flows=self._rows["flows"],
            first_seen=ledger.first_seen,
            last_seen=ledger.last_seen,
            blind_spots=tuple(dict.fromkeys(ledger.blind_spots)),
            tables=dict(self._rows),
            files={name: count for name, count in files.items() if count},
            skipped_files=ledger.skipped_files,
            first_skipped=ledger.first_skipped,
            evicted=dict(+ledger.evicted),
            warnings=tuple(dict.fromkeys(ledger.warnings)),
        )

    def _sort_in(self, source: Input) -> None:
        head = head_of(source)
        alike = self._alike[hash(head)] if head and source.size else []
        if twin := next((other for other in alike if other.digest == source.digest), None):
            self._ledger.skipped_files[source.name] = f"is a copy of {twin.name}"
        elif kind := next((kind for kind in formats() if kind.recognises(head)), None):
            self._groups[kind].append(source)
            alike.append(source)
        else:
            raise OddwireError(f"{source.name} {_why_unknown(head)}")

    def _conform(self, table: str, rows: pl.DataFrame, first_id: int) -> pl.DataFrame:
        schema = self.schema(table)
        if "flow_id" in rows:
            rows = rows.with_columns(rows["flow_id"] + first_id) if first_id else rows
        elif table == "flows":
            rows = rows.with_row_index("flow_id", self._next_flow_id)
        if table == "flows":
            schema = pl.Schema({**FLOW_REVISIONS, **schema})
            rows = rows if "final" in rows else rows.with_columns(revision=0, final=True)
            self._next_flow_id = max(self._next_flow_id, rows.select(pl.max("flow_id")).item() + 1)
        if self._reading.lines:
            schema = pl.Schema({**schema, **dict.fromkeys(ORIGINAL, pl.String())})
        if rows.schema != schema:
            rows = rows.select(
                (pl.col(name) if name in rows else pl.repeat(None, pl.len())).cast(dtype).alias(name)
                for name, dtype in schema.items()
            )
        times = rows.select(cs.datetime())
        self._ledger.saw(*(time for column in times for time in (column.min(), column.max())))  # type: ignore[arg-type]
        self._rows[table] += int(rows["final"].sum()) if table == "flows" else len(rows)
        return mask_secrets(rows) if table == "http" else rows


def _why_unknown(head: bytes) -> str:
    for magic, kind in OTHER_CAPTURE_FORMATS.items():
        if head.startswith(magic):
            return f"is a {kind} capture; convert it with: editcap -F pcapng IN OUT"
    return "is not a capture, a log or a flow export that Oddwire knows" if head else "is empty"
