"""A host holds a connection open for orders, or will not stop trying to make one."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from oddwire.detectors.columns import IS_ICMP, PORT, PROTO
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.control import ports, suspicion
from oddwire.detectors.control.calls import CALLS, HOUSEKEEPING_PORTS, LONG
from oddwire.detectors.control.places import NAME, Places, places_of
from oddwire.detectors.control.suspicion import INSIDE, Channel, Sign
from oddwire.detectors.outcomes import FAILED, OUTCOME
from oddwire.detectors.scans.attempts import ATTEMPTS
from oddwire.records.incidents import Finding
from oddwire.records.protocols import TCP, UDP
from oddwire.records.wording import counted, duration, in_bytes

HELD, WAITING = 600, 1800  # seconds
IDLE_RATE, STREAM_RATE = 100, 500  # bytes a second
RECONNECTIONS = 20
FEWEST_REPLIES, LONGEST_ORDER, OUTPUT_PER_ORDER = 8, 20, 8  # packets; bytes a packet; bytes a byte
FEWEST_RETRIES, SHORTEST_RETRYING, FASTEST_RETRYING = 20, 120, 5  # tries; seconds; tries a second, past which it floods
FAILING_EVERYWHERE = 8  # places

_FLOWS, _LONGEST, _SENT, _RECEIVED = (pl.col(name) for name in ("flows", "longest", "sent", "received"))
_SPAN = (pl.col("last_seen") - pl.col("first_seen")).dt.total_seconds()
_ORDERS = pl.col("most_received")
# A shell turns a client around: the side that was called says little, and the caller answers at length.
_OBEYS = (
    (PROTO == TCP)
    & (LONG.total_seconds() <= _LONGEST)
    & (pl.col("replies") >= FEWEST_REPLIES)
    & _ORDERS.is_between(FEWEST_REPLIES, LONGEST_ORDER * pl.col("replies"))
    & (pl.col("most_sent") >= OUTPUT_PER_ORDER * _ORDERS)
)
_IS_WEB = pl.col("service").is_in(["http", "tls", "quic"]).fill_null(False)
_RECONNECTS = (_FLOWS >= RECONNECTIONS) & (_SPAN >= HELD) & (PROTO == TCP) & ~_IS_WEB

SESSION_SIGNS = (
    Sign(2, "short orders in and long answers out", pl.col("obeys")),
    Sign(1, "open and idle for half an hour", pl.col("waits") & ~INSIDE),
    Sign(1, "20 connections or more", _RECONNECTS),
    Sign(2, "IRC", ports.IS_IRC),
    Sign(1, "IRC that keeps reconnecting", ports.IS_IRC & _RECONNECTS),
    Sign(-1, "the web by name, which every browser holds open", _IS_WEB & NAME.is_not_null() & ~ports.IS_ODD_PORT),
    Sign(-2, "UDP, as in calls, games and VPNs", PROTO == UDP),
    Sign(-2, "both ends at home", INSIDE),
)
RETRY_SIGNS = (
    Sign(1, "20 tries or more", pl.lit(True)),
    Sign(1, "60 tries or more", _FLOWS >= 60),
    Sign(1, "300 tries or more, at no name", (_FLOWS >= 300) & NAME.is_null() & (PROTO == TCP)),
    Sign(1, "three hours of trying", _SPAN >= 3 * 3600),
    Sign(-1, "UDP, which may need no answer", PROTO == UDP),
    Sign(-3, "the host fails at many places", pl.col("failing") >= FAILING_EVERYWHERE),
)


def _explain_session(channel: Channel) -> dict[str, Any]:
    protocol = f" in {channel['service'].upper()}" if channel["service"] else ""
    return {
        "summary": f"{channel['source']} made {counted(channel['flows'], 'connection')}{protocol} to "
        f"{suspicion.where(channel)} over {duration(channel['last_seen'] - channel['first_seen'])}, "
        f"sent {in_bytes(channel['sent'])} and received {in_bytes(channel['received'])}.",
        "technique": suspicion.technique(channel),
        "could_be": "someone's chat client"
        if channel["service"] == "irc"
        else "remote support, a game or a device's cloud service on a private port",
        "picture": suspicion.balance(channel),
        "evidence": {
            "longest_seconds": channel["longest"],
            "bytes_sent": channel["sent"],
            "bytes_received": channel["received"],
        },
    }


def _sessions(scene: Scene, places: Places) -> Iterator[Finding]:
    calls = places.calls_where(
        (_LONGEST >= HELD) | _OBEYS | (pl.col("channel_flows") >= RECONNECTIONS) | pl.col("misfit")
    )
    calls = calls.filter("opened", ~ports.NEGOTIATES_PORTS, ~IS_ICMP | pl.col("misfit"))
    if calls.is_empty():
        return
    calls = suspicion.by_episode(suspicion.with_open_flows(calls))
    waits = (_LONGEST >= WAITING) & (pl.col("most_sent") + _ORDERS <= IDLE_RATE * _LONGEST)
    channels = calls.group_by("channel").agg(
        *suspicion.TOTALS, obeys=_OBEYS.any() & pl.col("service").is_null().all(), waits=waits.any()
    )
    streams = (_RECEIVED > _SENT) & (_RECEIVED > STREAM_RATE * _SPAN) & ~IS_ICMP & ~ports.IS_TOOLS_PORT
    lasts = (_LONGEST >= HELD) | _RECONNECTS | pl.col("obeys") | pl.col("misfit")
    channels = places.from_home(channels.filter(lasts, ~streams)).filter(~INSIDE | pl.col("obeys"))
    if not channels.is_empty():
        channels = suspicion.weighed(places, channels, SESSION_SIGNS)
        yield from suspicion.findings(scene, "remote_control", channels, calls, _explain_session)


def _explain_retries(channel: Channel) -> dict[str, Any]:
    return {
        "summary": f"{channel['source']} tried {counted(channel['flows'], 'time')} in "
        f"{duration(channel['last_seen'] - channel['first_seen'])} to reach {suspicion.where(channel)}, in vain.",
        "technique": suspicion.technique(channel),
        "could_be": "a program whose server is gone, or that a firewall blocks",
        "evidence": {"tries": channel["flows"]},
    }


def _retries(scene: Scene, places: Places) -> Iterator[Finding]:
    rows = scene[ATTEMPTS].filter(OUTCOME == FAILED, ~pl.col("at_home"), PROTO.is_in([TCP, UDP]))
    # A name may rotate through addresses, but its port stays.
    rows = rows.filter(~PORT.is_in(HOUSEKEEPING_PORTS), _FLOWS.sum().over("source", PORT) >= FEWEST_RETRIES)
    if rows.is_empty():
        return
    rows = places.named(rows)
    rows = suspicion.by_episode(rows.filter(pl.col("channel_flows") >= FEWEST_RETRIES))
    rows = rows.with_columns(sent=0, received=0, longest=0, service=pl.lit(None, pl.String), misfit=False)
    channels = rows.group_by("channel").agg(suspicion.TOTALS)
    channels = channels.filter(_FLOWS.is_between(FEWEST_RETRIES, FASTEST_RETRYING * _SPAN), _SPAN >= SHORTEST_RETRYING)
    channels = places.from_home(channels).with_columns(failing=pl.col("place").n_unique().over("source"))
    if not channels.is_empty():
        channels = suspicion.weighed(places, channels, RETRY_SIGNS)
        yield from suspicion.findings(scene, "remote_control", channels, rows, _explain_retries)


def score(scene: Scene) -> list[Finding]:
    places = places_of(scene)
    return sorted([*_sessions(scene, places), *_retries(scene, places)], key=lambda finding: -finding.strength)


DETECTOR = Detector("remote control", (CALLS, ATTEMPTS), score, suspicion.NAMES)
