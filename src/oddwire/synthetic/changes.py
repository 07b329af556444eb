"""Changes in a host's behaviour that no detector names, as flows to plant among others."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from oddwire.records.protocols import TCP
from oddwire.records.tables import FLOWS
from oddwire.synthetic.network import PACKET_BYTES

MINUTES_APART = 3


def serving(host: str, start: datetime, clients: Sequence[str], port: int) -> pl.DataFrame:
    return _flows(start, [(client, host) for client in clients], port, 2e3, 5e4)


def upload(host: str, start: datetime, target: str, size: float) -> pl.DataFrame:
    return _flows(start, [(host, target)] * 4, 443, size / 4, size / 200)


def logins(host: str, start: datetime, servers: Sequence[str], port: int) -> pl.DataFrame:
    return _flows(start, [(host, server) for server in servers], port, 2e4, 6e4)


def trickle(host: str, start: datetime, target: str, an_hour: float, rng: np.random.Generator) -> pl.DataFrame:
    """Small exchanges at random moments, for eight hours."""
    moments = pl.Series(rng.uniform(0, 8 * 3600e6, round(8 * an_hour))).cast(pl.Duration("us"))
    rows = _flows(start, [(host, target)] * len(moments), 443, 5e3, 5e3)
    return rows.with_columns(start=start + pl.lit(moments), end=start + pl.lit(moments) + timedelta(seconds=1))


def theft(host: str, start: datetime, servers: Sequence[str], target: str, size: float) -> pl.DataFrame:
    """It looks at some file servers, fetches from one two hours later, and after two more uploads what it fetched."""
    fetching = _flows(start + timedelta(hours=2), [(host, servers[0])], 445, size / 100, size)
    return pl.concat(
        [logins(host, start, servers, 445), fetching, upload(host, start + timedelta(hours=4), target, size)]
    )


def _flows(start: datetime, ends: Sequence[tuple[str, str]], port: int, sent: float, received: float) -> pl.DataFrame:
    number = pl.int_range(pl.len())
    begins = start + pl.duration(minutes=MINUTES_APART * number)
    sides = {
        f"{side}_{name}": int(amount)
        for side, size in (("src", sent), ("dst", received))
        for name, amount in (("bytes", size), ("payload_bytes", 0.9 * size), ("packets", size / PACKET_BYTES + 4))
    }
    rows = pl.DataFrame(ends, ["src_ip", "dst_ip"], orient="row").with_columns(
        start=begins,
        end=begins + timedelta(minutes=2),
        src_port=50_000 + number,
        dst_port=port,
        proto=TCP,
        state=pl.lit("SF"),
        service=None,
        flow_id=number,
        **sides,
    )
    return rows.cast({name: FLOWS[name] for name in rows.columns})
