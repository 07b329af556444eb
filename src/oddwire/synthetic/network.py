"""The flows of a made-up office, for as many days as wanted. Nothing in it is an attack, and it never changes."""

from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.records.protocols import TCP
from oddwire.records.tables import FLOWS
from oddwire.synthetic.chores import CHORES, PLACES, Chore

MONDAY = datetime(2025, 3, 3, tzinfo=UTC)
"""Day 0."""
HOURS = np.arange(24)
SERVERS, DEVICES = 0.1, 0.15  # of the hosts
FAILING = 0.01  # of the connections
HOUR_IN_MICROSECONDS = 3_600_000_000
PACKET_BYTES, LEAST_BYTES, BYTES_A_SECOND = 1200, 200, 2e6


class Network:
    """Hosts differ in their chores, pace, volumes, peers and hours. A day depends only on the seed and its number."""

    def __init__(self, hosts: int = 200, seed: int = 0) -> None:
        self._seed, rng = seed, np.random.default_rng(seed)
        servers, devices = (max(round(share * hosts), 1) for share in (SERVERS, DEVICES))
        sizes = {"workstations": hosts - servers - devices, "servers": servers, "devices": devices}
        self._roles = np.repeat([*sizes], [*sizes.values()])
        self.workstations, self.servers, self.devices = homes = [
            [f"10.{net}.{number // 250}.{number % 250 + 1}" for number in range(size)]
            for net, size in enumerate(sizes.values(), 1)
        ]
        outside = [
            ".".join(map(str, octets)) for octets in rng.integers([11, 0, 0, 1], [100, 256, 256, 255], (PLACES, 4))
        ]
        self._addresses = pl.Series([address for part in (*homes, outside) for address in part])
        self._arrival, self._shift = rng.normal(8.5, 1, hosts), rng.normal(8.5, 1, hosts)
        self._stays_on, self._overtime = rng.random(hosts) < 0.3, rng.beta(0.5, 8, hosts)
        self._pace = rng.lognormal(0, 0.6, hosts)

    def flows(self, days: Iterable[int]) -> pl.DataFrame:
        """Give the flow table of these days. Written as Parquet, it is an input."""
        rows = pl.concat(self._day(day) for day in days).sort("start")
        failed, is_tcp = pl.col("failed"), pl.col("proto") == TCP
        sent, received = pl.when(failed).then(120).otherwise("sent"), pl.when(failed).then(0).otherwise("received")
        start = pl.col("start") + int(MONDAY.timestamp() * 1e6)
        rows = rows.select(
            "src_port",
            "dst_port",
            "proto",
            "service",
            start=start,
            end=start + (1e6 * (pl.col("seconds") + (sent + received) / BYTES_A_SECOND)).cast(pl.Int64),
            src_ip=self._addresses.gather(rows["source"]),
            dst_ip=self._addresses.gather(rows["target"]),
            src_packets=sent // PACKET_BYTES + 1 + 3 * (is_tcp & ~failed),
            dst_packets=(received // PACKET_BYTES + 1 + 3 * is_tcp) * ~failed,
            src_bytes=sent,
            dst_bytes=received,
            src_payload_bytes=(0.9 * sent - 108).clip(0),
            dst_payload_bytes=(0.9 * received - 108).clip(0),
            state=pl.when(failed).then(pl.lit("S0")).otherwise(pl.lit("SF")),
            flow_id=pl.int_range(pl.len()),
        )
        return rows.cast({name: FLOWS[name] for name in rows.columns})

    def _day(self, day: int) -> pl.DataFrame:
        rng = np.random.default_rng([self._seed, 1, day])
        at_work = self._at_work(rng, weekend=day % 7 >= 5)
        rhythms = {"work": at_work, "on": np.maximum(at_work > 0, self._stays_on[:, None]), "always": 1}
        rows = pl.concat(self._chore(number, day, rhythms.get(chore.when), rng) for number, chore in enumerate(CHORES))
        return rows.with_columns(pl.col("start") + day * 24 * HOUR_IN_MICROSECONDS)

    def _at_work(self, rng: np.random.Generator, weekend: bool) -> NDArray[np.float64]:
        """How busy each host's user is in each hour: some are away, some come back in the evening."""
        hosts = len(self._roles)
        arrival = (self._arrival + rng.normal(0, 0.5, hosts))[:, None]
        leaving = arrival + (self._shift + rng.normal(0, 1, hosts))[:, None]
        comes = rng.random(hosts) < (self._overtime if weekend else 0.9)
        by_day = comes[:, None] * (np.minimum(HOURS + 1, leaving) - np.maximum(HOURS, arrival)).clip(0)
        late = (rng.random(hosts) < self._overtime)[:, None] & (abs(HOURS - rng.uniform(19, 23, (hosts, 1))) < 1)
        mood = rng.lognormal(0, 0.15) * rng.lognormal(0, 0.3, (hosts, 1)) * np.where(HOURS == 12, 0.6, 1)
        return np.asarray(np.maximum(by_day, late) * mood * self._pace[:, None])

    def _chore(self, number: int, day: int, rhythm: object, rng: np.random.Generator) -> pl.DataFrame:
        chore, hosts = CHORES[number], len(self._roles)
        traits = np.random.default_rng([self._seed, 0, number])  # the same on each day
        does = (self._roles == chore.who) & (traits.random(hosts) < chore.share)
        rate, volume = chore.an_hour * traits.lognormal(0, 0.5, (hosts, 1)), traits.lognormal(0, 0.7, hosts)
        favourite, hour, weekday = (traits.integers(0, end, hosts) for end in (PLACES, 6, 7))
        if rhythm is None:
            due = (chore.when == "nightly") | (weekday == day % 7)
            counts = (due[:, None] & (hour[:, None] == HOURS)) * np.ceil(rate).astype(int)
        else:
            bursts = rng.lognormal(-(chore.burst**2) / 2, chore.burst, (hosts, 24))
            counts = rng.poisson(rate * np.asarray(rhythm) * bursts)
        host, hour = np.divmod(np.repeat(np.arange(hosts * 24), (counts * does[:, None]).ravel()), 24)
        size = len(host)
        peer = self._peers(chore, number, favourite[host], rng)
        scale = volume[host] * rng.lognormal(0, chore.spread, size)
        sent, received = (LEAST_BYTES + usual * scale * rng.lognormal(0, 0.3, size) for usual in chore.sizes)
        rows = {
            "start": ((hour + rng.random(size)) * HOUR_IN_MICROSECONDS).astype(np.int64),
            "seconds": rng.lognormal(0, 1.5, size),
            "source": peer if chore.inbound else host,
            "target": host if chore.inbound else peer,
            "src_port": rng.integers(49152, 65536, size),
            "dst_port": rng.choice(chore.ports, size),
            "sent": sent.astype(np.int64),
            "received": received.astype(np.int64),
            "failed": rng.random(size) < FAILING,
        }
        service = pl.lit(chore.service, pl.String)
        return pl.DataFrame(rows).filter(host != peer).with_columns(proto=chore.proto, service=service)

    def _peers(self, chore: Chore, number: int, own: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        """Pick by Zipf's law, so that a few peers take most visits and new ones keep coming."""
        pool = np.flatnonzero(self._roles == chore.peers)
        if not len(pool):
            pool = len(self._roles) + np.arange(PLACES)
        first = np.where(rng.random(len(own)) < chore.personal, own, 131 * number)
        rank = (chore.choice + 1) ** rng.random(len(own)) - 1
        return np.asarray(pool[(first + rank.astype(int)) % len(pool)])
