"""Three real hosts, each learnt from alternate hours of one day."""

import csv
import gzip
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from planting import KINDS, Change
from scratch import new_path, new_site, table

import oddwire

HOSTS = ("benign-windows-1", "benign-windows-2", "benign-ubuntu")
NEIGHBOURS = [f"10.0.0.{number}" for number in range(1, 60)]
POISON = 0.02  # of the learning period
BUDGET = 3  # a day; half a day of one host resolves no less
HOUR = pl.col("start").dt.truncate("1h")


def hours(data: Path) -> None:
    for name in HOSTS:
        halves, sites = [_half(data / "scenarios" / name, odd) for odd in (0, 1)], [new_site(), new_site()]
        for half, site in zip(halves, sites, strict=True):
            learnt = oddwire.learn(half, site=site).status.promise
            print(f"{name}: {24 * learnt.learnt_days:.0f} hours, resolving {learnt.finest_resolved:.1f} a day")
        for budget in (1, BUDGET, 12, 24):
            pairs = zip(halves[::-1], sites, strict=True)
            scans = [oddwire.scan(half, site=site, false_alarms_per_day=budget) for half, site in pairs]
            days, alerts = (
                sum(scan.promise.scanned_days for scan in scans),
                [one for scan in scans for one in scan.alerts],
            )
            strange = sum(alert.findings[0].evidence.get("strange_hours", 1) for alert in alerts)
            support = {support for scan in scans for support in scan.promise.support.values()}
            print(f"  {budget} a day, {support}: {len(alerts) / days:.1f} alerts a day, of {strange / days:.1f} hours")


def _half(logs: Path, odd: int) -> Path:
    """Copy the rows of Zeek's logs that began in every other hour."""
    (folder := new_path()).mkdir()
    for log in logs.iterdir():
        lines = gzip.decompress(log.read_bytes()).splitlines(keepends=True)
        kept = (line for line in lines if line.startswith(b"#") or float(line.split()[0]) // 3600 % 2 == odd)
        (folder / log.stem).write_bytes(b"".join(kept))
    return folder


def attacks(data: Path) -> None:
    """Each attack is scanned after clean hours were learnt, and again after its own start was learnt with them."""
    with (data / "scenarios" / "scenarios.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kinds"]]
    found = defaultdict(list)
    for name in HOSTS:
        learnt, scanned = (_half(data / "scenarios" / name, odd) for odd in (0, 1))
        past, clean = oddwire.flows(learnt), new_site(budget=BUDGET)
        days = oddwire.learn(learnt, site=clean).status.promise.learnt_days
        host, then = past["src_ip"].mode()[0], past["start"].dt.truncate("1h").median().replace(minute=0, second=0)
        night = (then + timedelta(days=1)).replace(hour=3)

        def scans(attack: list[Path], poison: list[Path]) -> dict[str, oddwire.Scan]:
            oddwire.learn([learnt, *poison], site=(poisoned := new_site(budget=BUDGET)))  # noqa: B023
            sites = {"no baseline": None, "clean": clean, "poisoned": poisoned}  # noqa: B023
            return {label: oddwire.scan([scanned, *attack], site=site) for label, site in sites.items()}  # noqa: B023

        for row in rows:
            if attack := _moved(data, row, host, night):
                for label, scan in scans(attack, _moved(data, row, host, then, timedelta(POISON * days))).items():
                    kinds = {one.kind for alert in scan.alerts for one in alert.findings if one.source == host}
                    found["scenarios", label].append((name, row["scenario"], bool(kinds & {*row["kinds"].split(",")})))
    _tell(found)


def changes(data: Path) -> None:
    """Each half is learnt, and each change is planted in two hours of the other. The poison is a like change."""
    found, rng = defaultdict(list), np.random.default_rng(0)
    for name, odd in product(HOSTS, (0, 1)):
        learnt = _half(data / "scenarios" / name, odd)
        past, later = oddwire.flows(learnt), oddwire.flows(_half(data / "scenarios" / name, 1 - odd))
        host = past["src_ip"].mode()[0]
        oddwire.learn(learnt, site=(clean := new_site(budget=BUDGET)))
        for kind in KINDS:
            poison = Change(kind, host, rng.choice(_hours_for(kind, past))).flows(past, NEIGHBOURS, rng)
            oddwire.learn([learnt, table(poison)], site=(poisoned := new_site(budget=BUDGET)))
            for start in rng.choice(_hours_for(kind, later), 2):
                change = Change(kind, host, start)
                flows = table(later.filter(start == HOUR), change.flows(past, NEIGHBOURS, rng))
                for budget, (label, site) in product((BUDGET, 12, 24), {"clean": clean, "poisoned": poisoned}.items()):
                    scan = oddwire.scan(flows, site=site, false_alarms_per_day=budget)
                    found[f"{budget} a day", label].append((name, kind, change.is_in(scan)))
    _tell(found)


def _hours_for(kind: str, flows: pl.DataFrame) -> list[datetime]:
    hours = flows.select(HOUR.unique().sort()).to_series()
    return [hour for hour in hours if kind != "upload" or not 7 <= hour.hour < 22]


def _tell(found: dict[tuple[str, str], list[tuple[str, str, bool]]]) -> None:
    for (what, label), results in found.items():
        missed = [result[:2] for result in results if not result[2]]
        print(f"{what}, {label}: {len(results) - len(missed)} of {len(results)}; missed {missed}")


def _moved(
    data: Path, row: dict[str, str], host: str, start: datetime, longest: timedelta = timedelta(30)
) -> list[Path]:
    """Give a scenario's flows and look-ups as the host's own, from that time on."""
    flows, lookups = (oddwire.flows(data / "scenarios" / row["scenario"], table=name) for name in ("flows", "dns"))
    if flows.is_empty():
        return []
    source, shift = row["source"] or lookups["src_ip"].mode()[0], start - flows["start"].min()

    def moved(rows: pl.DataFrame, *times: str) -> pl.DataFrame:
        rows = rows.with_columns(pl.col("src_ip", "dst_ip").replace(source, host), pl.col(*times) + shift)
        return rows.filter(pl.col(times[0]) < start + longest)

    paths, lookups = [table(moved(flows, "start", "end"))], moved(lookups, "time")
    if len(lookups):
        names = {"src_ip": "id.orig_h", "dst_ip": "id.resp_h", "qtype": "qtype_name", "rcode": "rcode_name"}
        lookups = lookups.select(*names, "query", "answers", ts=pl.col("time").dt.epoch() / 1e6, _path=pl.lit("dns"))
        lookups.rename(names).write_ndjson(log := new_path(".log"))
        paths.append(log)
    return paths
