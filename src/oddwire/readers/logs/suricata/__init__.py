"""Reads Suricata's EVE log."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import polars as pl

from oddwire.readers.ahead import ahead
from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.logs.settling import Settling
from oddwire.readers.logs.suricata import dns
from oddwire.readers.logs.suricata.events import ALERT, HTTP, NUMBER, QUIC, SSH, TEXT, TLS, Event
from oddwire.readers.logs.suricata.flows import ARP, FLOW
from oddwire.readers.pairing import Pairing
from oddwire.readers.text.jsonlines import first_objects, json_chunks, read_objects
from oddwire.readers.text.lines import gathered
from oddwire.readers.text.rows import LINE, MALFORMED, Rows, not_needed
from oddwire.readers.text.times import Clock
from oddwire.records.tables import Batch

EVENTS = {"flow": FLOW, "arp": ARP, "dns": dns.DNS, "http": HTTP, "tls": TLS, "quic": QUIC, "ssh": SSH, "alert": ALERT}
COMMON = {
    **dict.fromkeys(("timestamp", "event_type", "src_ip", "dest_ip", "proto"), TEXT),
    **dict.fromkeys(("src_port", "dest_port"), NUMBER),
}
NAMES = {"timestamp": "time", "dest_ip": "dst_ip", "dest_port": "dst_port"}


def is_eve(head: bytes) -> bool:
    return any(
        "timestamp" in event and isinstance(name := event.get("event_type"), str) and event.keys() & {name, "flow_id"}
        for event in first_objects(head)
    )


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    exchanges, arp = Settling(dns.EXCHANGE, dns.LONGEST_WAIT, reading.carry), Pairing(reading)
    for event, rows in _events(inputs, reading):
        if event is ARP:
            yield from arp.add(rows)
        elif event is dns.DNS:
            yield {"dns": dns.queries(exchanges.add(rows))}
        else:
            yield {event.table: rows}
    yield from ({"dns": dns.queries(rest)} for rest in exchanges.rest())
    yield from arp.finish()


def _events(inputs: Sequence[Input], reading: Reading) -> Iterator[tuple[Event, pl.DataFrame]]:
    wanted = {name: event for name, event in EVENTS.items() if event.table in reading.tables}
    reasons = {name: None if name in wanted else not_needed(event.table) for name, event in EVENTS.items()}
    keys = COMMON | {key: dtype for event in wanted.values() for key, dtype in event.keys.items()}
    clock, kind = Clock(inputs[0], reading.log_settings), pl.col("event_type")
    chunks = ((None, chunk) for source in inputs for chunk in json_chunks(source, reading))
    with closing(ahead(gathered(chunks), 1)) as parts:
        for _, chunk in parts:
            rows = read_objects(chunk, reading.ledger, keys)
            rows.reject(kind.is_null(), MALFORMED)
            rows.ignore_each(kind.replace_strict(reasons, default=kind + "_event", return_dtype=TEXT))
            for name, event in wanted.items():
                frame = rows.frame.select(LINE, *COMMON, *event.keys).filter(kind == name).rename(NAMES)
                if len(frame):
                    yield event, _converted(event, rows.part(frame), clock)


def _converted(event: Event, rows: Rows, clock: Clock) -> pl.DataFrame:
    rows.times(clock, "time")
    if event is not ARP:
        rows.ends(required=event is not ALERT)  # a rule may match a frame that is not IP
    return event.convert(rows, clock)


FORMATS = (Format("Suricata EVE log", is_eve, _read),)
