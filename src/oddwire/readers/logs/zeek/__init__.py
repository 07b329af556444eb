"""Reads Zeek's conn, dns, http, ssl, quic and ssh logs, as text or JSON. A log is known by its fields."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from oddwire.errors import printable
from oddwire.readers.ahead import ahead
from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.logs.zeek.interim import INTERIM_NAME, SUPERSEDED, Interim
from oddwire.readers.logs.zeek.kinds import COMMON, TEXT, Fields, Kind
from oddwire.readers.logs.zeek.objects import Style, style_of
from oddwire.readers.logs.zeek.tsv import Header, blocks, headers_in
from oddwire.readers.text.jsonlines import json_chunks
from oddwire.readers.text.lines import Chunk, gathered
from oddwire.readers.text.rows import Rows, not_needed
from oddwire.readers.text.times import Clock
from oddwire.records.tables import Batch

Shape = Header | Style


def _shape_of(head: bytes) -> Shape | None:
    if headers := headers_in(head):
        return next((header for header in headers if header.kind), headers[0])
    return style_of(head)


class _Logs:
    def __init__(self, inputs: Sequence[Input], reading: Reading) -> None:
        self._reading, self._ledger = reading, reading.ledger
        # Zeek's numbers are always seconds, even from a sensor whose clock was never set.
        self._clock = Clock(inputs[0], replace(reading.log_settings, year=1970))
        self._files: list[tuple[Input, Shape, bool]] = []
        for source in inputs:
            shape = _shape_of(head_of(source))
            if shape and (shape.kind or source.size is None):  # a pipe may go on with other logs
                is_open = any(map(INTERIM_NAME.match, (PurePath(source.name).name, shape.path)))
                self._files.append((source, shape, is_open))
            elif shape:
                self._ledger.skipped_files[source.name] = _why_useless(shape)
        self._files.sort(key=lambda file: not file[2])
        self.may_repeat = any(is_open or _names_paths(shape) for _, shape, is_open in self._files)

    def batches(self) -> Iterator[Batch]:
        interim = Interim(self._ledger)
        with closing(ahead(self._parsed(), 1)) as parsed:
            for kind, rows, is_open in parsed:
                table = self._table(kind, rows)
                if "uid" in table:
                    by_path = pl.col("path").str.contains(INTERIM_NAME.pattern) if "path" in table else None
                    table = interim.sift(kind.table, table, pl.coalesce(by_path, is_open))
                yield {kind.table: table}
        if self._reading.carry:  # a sensor waits for each connection's last row
            self._ledger.skip(SUPERSEDED, sum(len(rows) for batch in interim.still_open() for rows in batch.values()))
        else:
            yield from interim.still_open()

    def _parsed(self) -> Iterator[tuple[Kind, Rows, bool]]:
        with closing(ahead(gathered(self._chunks(), _lane), 1)) as parts:
            for (shape, is_open), chunk in parts:
                for kind, rows in self._rows(shape, chunk):
                    if self._reading.lines:
                        rows.keep_lines(shape.text if isinstance(shape, Header) else "")
                    yield kind, rows, is_open

    def _chunks(self) -> Iterator[tuple[tuple[Shape, bool], Chunk]]:
        for source, shape, is_open in self._files:
            if isinstance(shape, Style):
                yield from (((shape, is_open), chunk) for chunk in json_chunks(source, self._reading))
            else:
                yield from (((header, is_open), chunk) for header, chunk in blocks(source, self._reading, shape))

    def _rows(self, shape: Shape, chunk: Chunk) -> Iterator[tuple[Kind, Rows]]:
        if isinstance(shape, Style):
            for kind, rows in shape.rows(chunk, lambda kind: self._fields(kind, shape), self._ledger):
                if kind.table in self._reading.tables:
                    yield kind, rows
                else:
                    rows.ignore_all(not_needed(kind.table))
        elif shape.kind and shape.kind.table in self._reading.tables:
            yield shape.kind, shape.rows(chunk, self._fields(shape.kind, shape), self._ledger)
        else:
            reason = not_needed(shape.kind.table) if shape.kind else "other_zeek_log"
            Rows.of_lines(chunk, self._ledger).ignore_all(reason)

    def _fields(self, kind: Kind, shape: Shape) -> Fields:
        if kind.table not in self._reading.tables:
            return {}
        extra = {"label": self._reading.labels, "uid": self.may_repeat, "_path": _names_paths(shape)}
        return {**COMMON, **kind.fields, **{name: (name.strip("_"), TEXT) for name, wanted in extra.items() if wanted}}

    def _table(self, kind: Kind, rows: Rows) -> pl.DataFrame:
        if "ip_proto" in rows.frame and rows.frame["ip_proto"].count():
            is_unknown = pl.col("proto") == "unknown_transport"
            rows.add(proto=pl.when(is_unknown).then(pl.col("ip_proto").cast(TEXT)).otherwise("proto"))
        rows.times(self._clock, "time")
        rows.ends()
        kind.finish(rows)
        return rows.frame


def _lane(key: tuple[Shape, bool]) -> object:
    """A table's rows keep the files' order whatever their headers, as they do when several cores read them."""
    return kind.table if (kind := key[0].kind) else key


def _names_paths(shape: Shape) -> bool:
    return isinstance(shape, Style) and bool(shape.path)


def _why_useless(shape: Shape) -> str:
    name = f"Zeek {printable(shape.path[:40])} log" if shape.path else "Zeek log of another kind"
    if shape.path in ("conn", "dns", "http", "ssl", "quic", "ssh"):
        return f"is a {name} that lacks the time, the addresses or other fields of one"
    return f"is a {name}; only conn, dns, http, ssl, quic and ssh logs are read"


FORMATS = (
    Format(
        "Zeek log",
        lambda head: _shape_of(head) is not None,
        lambda inputs, reading: _Logs(inputs, reading).batches(),
        stand_alone=lambda inputs: not _Logs(inputs, Reading()).may_repeat,
    ),
)
