"""Three weeks of two networks, for the detectors that need days: two to learn, and one to plant attacks in."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from harness import LEARNT_DAYS, benign, learnt_site, print_table
from scratch import table

import oddwire
from oddwire.synthetic.network import MONDAY, Network

SOURCES, COPIES = ("benign-windows-1", "benign-windows-2", "benign-ubuntu", "benign-desktop"), 3
SCANNED_DAYS, WORKDAYS, OFFICE_VICTIMS = 7, 4, 20
SPANS = (range(LEARNT_DAYS), range(LEARNT_DAYS, LEARNT_DAYS + SCANNED_DAYS))


class Weeks(NamedTuple):
    past: pl.DataFrame
    later: pl.DataFrame
    victims: list[str]
    servers: list[str]


class Victim(NamedTuple):
    host: str
    day: datetime
    target: str
    """The outside address that it calls most, so that the place gives nothing away."""
    servers: list[str]


Attack = Callable[[Victim, np.random.Generator], pl.DataFrame]


def composed(data: Path, rng: np.random.Generator) -> Weeks:
    """No real host was recorded for more than a day and a bit, so each day here is a variation of that day."""
    real, hosts = benign(data), {}
    for number, (name, _) in enumerate(product(SOURCES, range(COPIES)), 1):
        flows = real[name].filter(pl.col("src_ip") == pl.col("src_ip").mode().first())
        flows = flows.filter(pl.col("start") < pl.min("start") + timedelta(days=1))
        hosts[host] = flows.with_columns(src_ip=pl.lit(host := f"10.1.0.{number}"))
    past, later = (pl.concat(_varied(one, day, rng) for one in hosts.values() for day in span) for span in SPANS)
    return Weeks(past, later, [*hosts], [f"10.2.0.{number}" for number in range(1, 9)])


def _varied(flows: pl.DataFrame, day: int, rng: np.random.Generator) -> pl.DataFrame:
    """The day comes up to 90 minutes early or late, and each hour keeps a random share of its flows."""
    flows = flows.filter(rng.random(len(flows)) < rng.random(24)[flows["start"].dt.hour().to_numpy()])
    clock = (pl.col("start").dt.epoch() + int(rng.uniform(-90, 90) * 60e6)) % int(86400e6)
    start = MONDAY + timedelta(days=day) + pl.duration(microseconds=clock)
    return flows.with_columns(start=start, end=start + (pl.col("end") - pl.col("start")))


def simulated(_: Path, rng: np.random.Generator) -> Weeks:
    office = Network(200, int(rng.integers(1000, 10**6)))
    return Weeks(*map(office.flows, SPANS), office.workstations[:OFFICE_VICTIMS], office.servers)


def measure(name: str, attacks: Mapping[str, Attack], data: Path, seeds: range) -> None:
    for network in (composed, simulated):
        counts = sum(np.array([*_counts(name, attacks, network, data, seed)]) for seed in seeds)
        victims = len(SOURCES) * COPIES if network is composed else OFFICE_VICTIMS
        titles = [f"False alerts in {SCANNED_DAYS * len(seeds)} days"]
        titles += [f"{title}, of {victims * len(seeds)}" for title in attacks]
        header = [network.__name__.title(), "Site, without", "Site, with", "No site, without", "No site, with"]
        print_table(header, ([title, *row] for title, row in zip(titles, counts, strict=True)))


def _counts(name: str, attacks: Mapping[str, Attack], network: Callable, data: Path, seed: int) -> Iterator[list[int]]:
    weeks = network(data, rng := np.random.default_rng(seed))
    past = table(weeks.past)
    ways = [{"site": learnt_site(past, detect, seed)} for detect in ([], [name])] + [{}, {"detect": name}]

    def scans(*planted: pl.DataFrame) -> list[oddwire.Scan]:
        flows = table(weeks.later, *planted)
        return [oddwire.scan(flows, **way) for way in ways]

    yield [len(scan.alerts) for scan in scans()]
    victims = [_victim(host, weeks, rng) for host in weeks.victims]
    for attack in attacks.values():
        planted = [attack(victim, rng) for victim in victims]
        yield [sum(_is_found(flows, scan) for flows in planted) for scan in scans(*planted)]


def _victim(host: str, weeks: Weeks, rng: np.random.Generator) -> Victim:
    calls = weeks.past.filter(~pl.col("dst_ip").str.starts_with("10."), src_ip=host, dst_port=443)
    day = MONDAY + timedelta(days=LEARNT_DAYS + int(rng.integers(WORKDAYS)))
    return Victim(host, day, calls["dst_ip"].mode().min(), rng.permutation(weeks.servers).tolist())


def _is_found(planted: pl.DataFrame, scan: oddwire.Scan) -> bool:
    """Whether an alert holds some of the planted flows."""
    hours = planted.select(source="src_ip", target="dst_ip", window=pl.col("start").dt.truncate("1h"))
    findings = (one for alert in scan.alerts for one in alert.findings if one.severity.is_alert)
    return any(len(one.activity.join(hours, on=hours.columns)) for one in findings if one.source == hours["source"][0])
