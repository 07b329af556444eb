"""A host checks in with one place again and again, to a beat."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl

from oddwire.detectors.columns import IS_ICMP, PROTO
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.control import ports, pulses, rhythm, suspicion
from oddwire.detectors.control.calls import CALLS, REQUESTS
from oddwire.detectors.control.places import NAME, places_of, tidy_names, with_channels
from oddwire.detectors.control.suspicion import INSIDE, Channel, Sign
from oddwire.detectors.episodes import MOST_POINTS
from oddwire.records.incidents import Finding, Picture
from oddwire.records.protocols import TCP
from oddwire.records.tables import TIME
from oddwire.records.wording import counted, duration

LARGEST_CHECK_IN = 50_000  # bytes received, which leaves room for a chain of certificates; more is a stream
STEADY_SHARE = 0.7
NEARLY_EMPTY = 1_000  # bytes each way, which is about what the headers of HTTP take
EAGER_PERIOD = 150  # seconds; updaters wait five minutes or more, and what polls faster keeps its connection
LARGEST_POLL = 4_000  # bytes sent, with a handshake; a monitoring agent has more to report
CONNECTIVITY_CHECK = "captive|portal|connectivity|connecttest|ncsi"

_CALLS = pl.col("calls")
_SIZE = pl.col("sent") / pl.col("flows")
_SAYS_LITTLE = ports.IS_BORROWED_PORT & (pl.col("size") <= NEARLY_EMPTY) & (pl.col("answer") <= NEARLY_EMPTY)
_IS_EAGER = (
    (pl.col("period") <= EAGER_PERIOD)
    & (pl.col("size") <= LARGEST_POLL).fill_null(True)
    & ~rhythm.IS_JITTERED
    & ~pl.col("one_socket")
    & (PROTO == TCP)
    & (ports.IS_BORROWED_PORT | ports.IS_SPARE_WEB_PORT | ports.IS_ODD_PORT)
    & ~NAME.fill_null("").str.contains(CONNECTIVITY_CHECK)
).fill_null(False)
SIGNS = (
    Sign(1, "30 check-ins or more", _CALLS >= 30),
    Sign(1, "240 check-ins or more", (_CALLS >= 240) & ~_IS_EAGER),
    Sign(2, "a new connection each time, on a short timer", _IS_EAGER & (_CALLS >= 30)),
    Sign(1, "check-ins of one size, or nearly empty", (pl.col("steady") >= STEADY_SHARE) | _SAYS_LITTLE),
    Sign(2, "gaps that vary as if on purpose", rhythm.IS_JITTERED),
    suspicion.ALONE,
    Sign(-4, "a timer on one socket, as for ping or a keep-alive", pl.col("one_socket") & ~rhythm.IS_JITTERED),
    Sign(-2, "a page referred to it by name", pl.col("referred") & NAME.is_not_null() & ~suspicion.UNRESOLVED),
    Sign(-3, "both ends at home", INSIDE),
)


def _frequent(minutes: pl.DataFrame) -> pl.DataFrame:
    often = minutes.filter(pl.col("channel_flows") >= rhythm.FEWEST_CALLS)
    return often.filter(pl.len().over("channel") > rhythm.SHORTEST_RUN // 60)


def _requests(scene: Scene) -> pl.DataFrame:
    """Time HTTP's requests too: many may share a connection, and a proxy's log has no flows."""
    rows = with_channels(tidy_names(scene[REQUESTS]).with_columns(proto=pl.lit(TCP, pl.Int32)))
    return _frequent(rows).with_columns(pl.col("channel").hash(), service=pl.lit("http"), misfit=False)


def _beating(minutes: pl.DataFrame, gaps: pl.DataFrame) -> pl.DataFrame:
    channels = minutes.group_by("channel").agg(
        *suspicion.TOTALS,
        size=_SIZE.median(),
        answer=(pl.col("received") / pl.col("flows")).median().fill_null(0),
        steady=((_SIZE - _SIZE.median()).abs() <= rhythm.SIZE_SWING * _SIZE.median()).mean(),
        one_socket=pl.col("own_port").min() == pl.col("own_port").max(),
    )
    # Slices of one long connection are no calls, and one that says nothing only tests that the Internet is there.
    sliced = (PROTO == TCP) & pl.col("one_socket").fill_null(False)
    silent = pl.col("size").eq_missing(0) & ~ports.IS_ODD_PORT & ~IS_ICMP
    channels = channels.join(rhythm.rhythms(gaps), on="channel")
    return channels.filter(rhythm.KEEPS_A_BEAT, ~sliced, ~silent, pl.col("answer") <= LARGEST_CHECK_IN)


def _picture(gaps: pl.DataFrame) -> Picture:
    shown = gaps.head(MOST_POINTS)
    times = (shown["time"] * 10**6).cast(TIME)
    return Picture("time", "seconds since the last check-in", times.to_list(), shown["gap"].to_list())


def _explain(gaps: Mapping[tuple[Any, ...], pl.DataFrame], channel: Channel) -> dict[str, Any]:
    return {
        "summary": f"{channel['source']} checked in with {suspicion.where(channel)} "
        f"{counted(channel['calls'], 'time')} in {duration(channel['last_seen'] - channel['first_seen'])}, "
        f"about {duration(timedelta(seconds=channel['period']))} apart.",
        "technique": suspicion.technique(channel),
        "could_be": "an updater, a monitoring agent or a page that refreshes itself",
        "picture": _picture(gaps[key]) if (key := (channel["channel"],)) in gaps else None,
        "evidence": {
            "check_ins": channel["calls"],
            "period_seconds": round(channel["period"], 1),
            "share_on_the_beat": round(channel["beats"] / (channel["calls"] - 1), 2),
            "jitter": round(channel["spread"] / channel["period"], 2),
            "usual_bytes_sent": channel["size"] and round(channel["size"]),
        },
    }


def score(scene: Scene) -> Iterator[Finding]:
    places = places_of(scene)
    calls = suspicion.with_open_flows(_frequent(places.calls).filter("opened"))
    minutes = pl.concat([calls, _requests(scene)], how="diagonal_relaxed")
    if minutes.is_empty() and scene[pulses.PULSES].is_empty():
        return
    gaps = rhythm.gaps_between(minutes)
    streams = places.named(scene[pulses.PULSES].with_columns(flows=1)).with_columns(pl.col("channel").hash())
    channels = pl.concat([_beating(minutes, gaps), pulses.beating(streams)], how="diagonal_relaxed")
    channels = places.from_home(channels).filter(~INSIDE | rhythm.IS_JITTERED)
    if channels.is_empty():
        return
    referred = scene[REQUESTS].filter("referred").select(pl.struct("source", "target")).to_series()
    channels = channels.with_columns(referred=pl.struct("source", "target").is_in(referred.implode()))
    channels = suspicion.weighed(places, channels, SIGNS)
    channels = channels.unique(["source", "place", "proto", "port"], keep="first", maintain_order=True)
    gaps = gaps.join(channels, on="channel", how="semi", maintain_order="left")
    rows = pl.concat([minutes, streams], how="diagonal_relaxed")
    yield from suspicion.findings(
        scene, "beacon", channels, rows, partial(_explain, gaps.partition_by("channel", as_dict=True))
    )


DETECTOR = Detector("beacons", (CALLS, REQUESTS), score, (pulses.PULSES, *suspicion.NAMES))
