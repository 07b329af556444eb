"""A host sends much more to an outside place than it gets back, and the place is odd."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from oddwire.detectors.columns import PORT, PROTO
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.control import ports, suspicion
from oddwire.detectors.control.calls import CALLS
from oddwire.detectors.control.places import NAME, places_of
from oddwire.detectors.control.suspicion import INSIDE, Channel, Sign
from oddwire.records.incidents import Finding
from oddwire.records.protocols import TCP, UDP
from oddwire.records.wording import counted, duration, in_bytes

LEAST_UPLOAD = 5_000_000  # bytes; forms, photographs and telemetry stay below
LOPSIDED = 10  # bytes out for each byte in; calls, tunnels and speed tests go both ways

_SENT = pl.col("sent")
_OUTWEIGHS = _SENT.is_between(50_000_000, 500_000_000, "left") & (pl.col("host_received") < _SENT)
SIGNS = (
    Sign(1, "5 MB or more", pl.lit(True)),
    Sign(1, "50 MB or more", _SENT >= 50_000_000),
    Sign(2, "500 MB or more", _SENT >= 500_000_000),
    Sign(1, "a tool for copying files", (PROTO == TCP) & (PORT.is_in([20, 22, 873]) | pl.col("has_ftp"))),
    Sign(1, "more than the host received from everywhere, and to no name", _OUTWEIGHS & NAME.is_null()),
    suspicion.ALONE,
    Sign(-3, "UDP, as in calls and cameras", (PROTO == UDP) & pl.col("service").ne_missing("quic")),
)


def _explain(channel: Channel) -> dict[str, Any]:
    return {
        "summary": f"{channel['source']} sent {in_bytes(channel['sent'])} to {suspicion.where(channel)} in "
        f"{counted(channel['flows'], 'connection')} over {duration(channel['last_seen'] - channel['first_seen'])}, "
        f"and received {in_bytes(channel['received'])}.",
        "technique": "T1048",
        "could_be": "a backup, or someone sharing large files",
        "picture": suspicion.balance(channel),
        "evidence": {"bytes_sent": channel["sent"], "bytes_received": channel["received"]},
    }


def score(scene: Scene) -> Iterator[Finding]:
    places = places_of(scene)
    calls = places.calls.filter(pl.max_horizontal(_SENT, "most_sent").sum().over("channel") >= LEAST_UPLOAD)
    # Midstream, the side that opened a connection is a guess, and a download may look like an upload.
    calls = calls.filter("opened", ~ports.NEGOTIATES_PORTS | (pl.col("service") == "ftp-data"))
    if calls.is_empty():
        return
    calls = suspicion.by_episode(suspicion.with_open_flows(calls))
    channels = calls.group_by("channel").agg(suspicion.TOTALS)
    channels = channels.filter(_SENT >= LEAST_UPLOAD, LOPSIDED * pl.col("received") <= _SENT)
    channels = places.from_home(channels).filter(~INSIDE)
    if not channels.is_empty():
        yield from suspicion.findings(
            scene, "exfiltration", suspicion.weighed(places, channels, SIGNS), calls, _explain
        )


DETECTOR = Detector("exfiltration", (CALLS,), score, suspicion.NAMES)
