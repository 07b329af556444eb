"""Reads Wireshark's and tshark's lists of packets, and assembles them into flows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.logs.packet_lists.packets import COLUMNS, records
from oddwire.readers.pairing import paired
from oddwire.readers.text.delimited import Layout, find_layout, read_table
from oddwire.readers.text.rows import LINE, not_needed
from oddwire.readers.text.times import Clock
from oddwire.records.tables import Batch

FIELDS = dict.fromkeys((name for names in COLUMNS.values() for name in names), pl.String)
RELATIVE_TIMES = "the date of the packets, since the list counts seconds from the capture's start"


def _is_header(names: tuple[str, ...]) -> bool:
    has = {column for column, fields in COLUMNS.items() if set(fields) & set(names)}
    of_packets = {"info", "no"} & set(names) or any(name.startswith(("frame", "wscol")) for name in names)
    return bool(of_packets) and has >= {"time", "src_ip", "dst_ip"} and bool(has & {"protocol", "proto", "src_port"})


def _layout(head: bytes) -> Layout | None:
    layout = find_layout(head, _is_header)
    # Unless it is told to quote, tshark leaves a quote in a field as it is.
    return replace(layout, quoted=False) if layout and layout.separator == "\t" and b'\t"' not in head else layout


def _records(inputs: Sequence[Input], reading: Reading) -> Iterator[pl.DataFrame]:
    for source in inputs:
        clock, layout = Clock(source, reading.log_settings), _layout(head_of(source))
        for rows in read_table(source, reading, layout, FIELDS) if layout else ():
            if "flows" not in reading.tables:
                rows.ignore_all(not_needed("flows"))
                continue
            present = {column: [name for name in names if name in rows.frame] for column, names in COLUMNS.items()}
            columns = {column: pl.coalesce(*names, pl.lit(None, pl.String)) for column, names in present.items()}
            rows.frame = rows.frame.with_columns(**columns).select(LINE, *columns)
            packets = records(rows, clock)
            if (packets["start"].dt.year() == 1970).any() and RELATIVE_TIMES not in reading.ledger.blind_spots:
                reading.ledger.blind_spots.append(RELATIVE_TIMES)
            yield packets


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    return paired(_records(inputs, reading), reading)


FORMATS = (Format("packet list", lambda head: _layout(head) is not None, _read),)
