"""Reads the JSON log of the Cowrie honeypot. Neither `password` nor `message`, which repeats it, is ever parsed."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import polars as pl

from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.text.jsonlines import first_objects, json_chunks, read_objects
from oddwire.readers.text.rows import MALFORMED, Rows
from oddwire.readers.text.times import Clock
from oddwire.records.masking import masked_commands
from oddwire.records.protocols import TCP
from oddwire.records.tables import TIME, Batch, own_strings

# Not direct-tcpip's events, whose addresses the visitor chooses.
EVENTS = {
    "cowrie.session.connect": "connection",
    "cowrie.login.failed": "failed_login",
    "cowrie.login.success": "login",
    "cowrie.command.input": "command",
    "cowrie.session.file_download": "file",
    "cowrie.session.file_upload": "file",
    "cowrie.session.closed": "close",
}
KEYS = {
    **dict.fromkeys(("eventid", "timestamp", "session", "src_ip", "dst_ip", "protocol"), pl.String),
    **dict.fromkeys(("username", "input", "realm"), pl.String),
    **dict.fromkeys(("src_port", "dst_port"), pl.Int64),
}
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port", "service")
LONGEST_SILENCE, MOST_OPEN = timedelta(hours=1), 100_000  # Cowrie ends an idle session within minutes
CARRIED = "sessions"
ACCOUNT = r"^[A-Za-z][a-z_.-]{0,31}$"  # any other name may be a password that was typed too early
EVENT, COMMANDS = pl.col("event"), pl.col("commands")


def is_cowrie(head: bytes) -> bool:
    return b"cowrie." in head and any(str(one.get("eventid")).startswith("cowrie.") for one in first_objects(head))


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    """Older releases give a session's ends only as it connects, so open sessions are remembered."""
    held, next_id = reading.carry.held.get(CARRIED) if reading.carry else None, 0
    for source in inputs:
        clock = Clock(source, reading.log_settings)
        for chunk in json_chunks(source, reading):
            events = _events(read_objects(chunk, reading.ledger, KEYS), clock)
            sessions = _sessions(events, held, reading)
            is_silent = (pl.lit(events["time"].last(), TIME) - pl.col("end") > LONGEST_SILENCE).fill_null(False)
            is_over = pl.col("closed") | is_silent | (pl.int_range(pl.len()).reverse() >= MOST_OPEN)
            ended, held = sessions.filter(is_over), own_strings(sessions.filter(~is_over))
            events = events.drop(ENDS).join(sessions.select("session", *ENDS), "session", maintain_order="left")
            yield _wanted({**_visits(events), **_flows(ended, next_id)}, reading)
            next_id += len(ended)
    if reading.carry:
        reading.carry.keep(CARRIED, held)
    if held is not None:
        yield _wanted(_flows(held, next_id), reading)


def _events(rows: Rows, clock: Clock) -> pl.DataFrame:
    rows.reject(pl.col("eventid").is_null(), MALFORMED)
    rows.add(event=pl.col("eventid").replace_strict(EVENTS, default=None, return_dtype=pl.String))
    rows.ignore(EVENT.is_null() | ((EVENT == "command") & pl.col("realm").is_not_null()), "other_honeypot_event")
    rows.reject(pl.col("session").is_null(), MALFORMED)
    rows.times(clock, "timestamp")
    rows.addresses("src_ip")
    rows.hosts("dst_ip")
    rows.ports("src_port", "dst_port")
    rows.add(service=pl.col("protocol").str.to_lowercase().str.extract("(ssh|telnet)"))
    return rows.frame.rename({"timestamp": "time"}).cast(dict.fromkeys(ENDS[1::2], pl.Int32))


def _sessions(events: pl.DataFrame, held: pl.DataFrame | None, reading: Reading) -> pl.DataFrame:
    typed = pl.when(EVENT == "command").then(masked_commands(pl.col("input")) + "\n")
    rows = events.select(
        "session",
        *ENDS,
        start="time",
        end="time",
        opened=EVENT == "connection",
        closed=EVENT == "close",
        commands=typed if "payloads" in reading.tables else pl.lit(None, pl.String),
    )
    rows = rows if held is None else pl.concat([held, rows])
    sessions = rows.group_by("session", maintain_order=True).agg(
        pl.col(ENDS).drop_nulls().first(), pl.min("start"), pl.max("end", "opened", "closed"), COMMANDS.str.join()
    )
    return sessions.with_columns(COMMANDS.str.head(reading.flow_settings.payload_bytes))


def _visits(events: pl.DataFrame) -> Batch:
    events, name = events.filter(EVENT != "close").with_columns(proto=TCP), pl.col("username")
    user = pl.when(name.str.contains(ACCOUNT)).then(name).otherwise(pl.lit("***"))
    logins = events.filter(EVENT.str.ends_with("login")).with_columns(user=user, success=EVENT == "login", attempts=1)
    return {"honeypot": events, "logins": logins}


def _flows(sessions: pl.DataFrame, first_id: int) -> Batch:
    state = pl.when("closed").then(pl.lit("SF")).otherwise(pl.lit("S1"))
    flows = sessions.filter("opened").with_columns(flow_id=first_id + pl.int_range(pl.len()), proto=TCP, state=state)
    payloads = flows.select("flow_id", src_payload=COMMANDS.cast(pl.Binary), dst_payload=pl.lit(b""))
    return {"flows": flows, "payloads": payloads}


def _wanted(batch: Batch, reading: Reading) -> Batch:
    return {name: rows for name, rows in batch.items() if name in reading.tables}


FORMATS = (Format("Cowrie log", is_cowrie, _read),)
