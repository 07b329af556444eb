"""Coordinated hosts, planted in a day of 200 hosts that is composed from a few real ones."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import benign, print_table
from scratch import table

import oddwire
from oddwire.detectors import together
from oddwire.detectors.contract import Detector, Reduction, Scene, reductions_of
from oddwire.records.networks import Networks
from oddwire.records.tables import FLOW_REVISIONS, FLOWS
from oddwire.synthetic.network import Network

HOSTS = [f"10.1.0.{number}" for number in range(1, 201)]
DAY, MIDNIGHT = 86_400, int(datetime(2025, 3, 3, tzinfo=UTC).timestamp())
STRETCH = 7200  # seconds; each host plays one at night, two by day and one later
EXPOSED = "147.32.83.234"
HOME = ["10.0.0.0/8", EXPOSED]
NAMED = 0.8  # of the members are in the alert, and of those in the alert are members
COLUMNS = [*FLOWS.names()[: FLOWS.names().index("service") + 1]]
SECOND = pl.col("second")


def real_hosts(data: Path) -> list[pl.DataFrame]:
    """Each host's own flows, if it was seen for four hours. A place is `regular` if it called it in three."""
    flows = pl.concat(benign(data).values()).select(*COLUMNS, second=pl.col("start").dt.epoch() / 1e6)
    hours = (SECOND // 3600).n_unique()
    flows = flows.filter(hours.over("src_ip") >= 4, pl.len().over("src_ip") >= 200)
    return flows.with_columns(regular=hours.over("src_ip", "dst_ip") >= 3).sort("start").partition_by("src_ip")


def office(real: list[pl.DataFrame], probing: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """A host plays stretches of one real host. Its regular places are its model's, and the others its own."""
    parts = [probing]
    for number, host in enumerate(HOSTS):
        model = real[number % len(real)]
        own = pl.format("{}.{}.{}.{}", 11 + number // 4, *(pl.col("dst_ip").hash(number + n) % 250 for n in range(3)))
        for start in np.array([0, 8, 11, 14]) * 3600 + rng.uniform(0, [6 * 3600, 3600, 3600, 8 * 3600]):
            first = rng.choice(model["second"].unique().sort()) - rng.uniform(0, STRETCH)
            rows = model.filter(SECOND.is_between(first, first + STRETCH))
            place = pl.when("regular").then("dst_ip").otherwise(own)
            parts.append(rows.with_columns(SECOND - first + start, src_ip=pl.lit(host), dst_ip=place))
    rows = pl.concat(parts, how="diagonal")
    start = ((SECOND + MIDNIGHT) * 1e6).cast(pl.Int64).cast(FLOWS["start"])
    return rows.with_columns(start=start, end=start + (pl.col("end") - pl.col("start"))).select(COLUMNS)


def flows_of(rows: Sequence[tuple[float, str, str, int]], answered: bool, rng: np.random.Generator) -> pl.DataFrame:
    start = ((SECOND + MIDNIGHT) * 1e6).cast(pl.Int64)
    sizes = rng.integers(900, 6000, (2, len(rows))) if answered else np.tile([[44], [0]], len(rows))
    flows = pl.DataFrame(rows, ["second", "src_ip", "dst_ip", "dst_port"], orient="row").with_columns(
        start=start,
        end=start + 500_000 * answered,
        src_port=rng.integers(49152, 65536, len(rows)),
        proto=6,
        src_packets=9 if answered else 1,
        dst_packets=9 * answered,
        src_bytes=sizes[0],
        dst_bytes=sizes[1],
        state=pl.lit("SF" if answered else "S0"),
        service=pl.lit("tls" if answered else None),
    )
    return flows.select(COLUMNS).cast({name: FLOWS[name] for name in COLUMNS})


def botnet(moments: int, delay: float, scattered: bool, rng: np.random.Generator) -> pl.DataFrame:
    """Ten hosts each answer nine in ten of the moments, within `delay` seconds."""
    bots = rng.choice(HOSTS, 10, replace=False).tolist()
    rows = [
        (moment + rng.uniform(0, delay), bot, f"198.18.{turn * scattered}.{place * scattered + 1}", 443)
        for turn, moment in enumerate(rng.uniform(0, DAY - delay, moments))
        for place, bot in enumerate(bots)
        if rng.random() < 0.9
    ]
    return flows_of(rows, True, rng)


def shared_scan(probes: int, minutes: float, inside: bool, rng: np.random.Generator) -> pl.DataFrame:
    """Fifty sources share the well-known ports of the exposed host, each probe at a random time."""
    sources = rng.choice(HOSTS, 50, replace=False).tolist() if inside else [f"198.19.{n}.7" for n in range(50)]
    times = rng.uniform(0, DAY - 60 * minutes) + rng.uniform(0, 60 * minutes, probes)
    ports = rng.permutation(1023)[:probes] + 1
    return flows_of([(times[n], sources[n % 50], EXPOSED, int(ports[n])) for n in range(probes)], False, rng)


BOTS = {False: [(24, 5), (24, 240), (10, 5), (5, 5)], True: [(24, 5), (24, 60)]}
CASES = {
    f"Ten bots, {'a new address each call' if scattered else 'one server'}, {moments} moments, within {delay} s": (
        together.botnet.DETECTOR,
        partial(botnet, moments, delay, scattered),
    )
    for scattered, strengths in BOTS.items()
    for moments, delay in strengths
} | {
    f"50 sources {'inside' if inside else 'outside'}, {probes} ports in {minutes} minutes": (
        together.shared_scan.DETECTOR,
        partial(shared_scan, probes, minutes, inside),
    )
    for inside in (True, False)
    for probes, minutes in [(500, 60), (150, 20), (500, 360)]
}
DETECTORS = [together.botnet.DETECTOR, together.shared_scan.DETECTOR]


def summaries(flows: pl.DataFrame) -> dict[Reduction, pl.DataFrame]:
    flows = pl.concat([FLOW_REVISIONS.to_frame(), flows.with_columns(revision=0, final=True)], how="diagonal_relaxed")
    return {reduction: reduction.summarise(flows) for reduction in reductions_of(DETECTORS)}


def groups(detectors: Sequence[Detector], *parts: dict[Reduction, pl.DataFrame]) -> list[set[str]]:
    """Only these detectors are scored, since a whole scan of each case would take ten times as long."""
    scene = Scene(Networks.parse(HOME), {each: each.merge(part[each] for part in parts) for each in parts[0]})
    return [{*finding.evidence["members"]} for detector in detectors for finding in detector.score(scene)]


def recall(title: str, days: dict[int, dict[Reduction, pl.DataFrame]]) -> list[object]:
    (detector, plant), found = CASES[title], 0
    for seed, day in days.items():
        members = {*(attack := plant(np.random.default_rng([seed, 1])))["src_ip"]}
        named = [group for group in groups([detector], day, summaries(attack)) if group & members]
        found += len(named) == 1 and len(named[0] & members) >= NAMED * max(len(members), len(named[0]))
    return [title, found]


def whole_scan(day: pl.DataFrame, rng: np.random.Generator) -> None:
    """Plant the strongest case of each sort in one day, and say which detectors alert on each."""
    attacks = {"bots": botnet(24, 5, False, rng)}
    attacks |= {f"scan from {side}": shared_scan(500, 60, side == "inside", rng) for side in ("inside", "outside")}
    scan = oddwire.scan(table(pl.concat([day, *attacks.values()]).with_row_index("flow_id")), home_net=HOME)
    for name, attack in attacks.items():
        pairs = attack.select(source="src_ip", target="dst_ip")
        found = (one for alert in scan.alerts for one in alert.findings if one.severity.is_alert)
        print(name, [one.kind for one in found if len(one.activity.join(pairs, on=pairs.columns))], flush=True)


def main(data: Path, seeds: range) -> None:
    real, exposed = real_hosts(data), oddwire.flows(data / "scenarios/exposed-windows").filter(dst_ip=EXPOSED)
    probing = exposed.select(*COLUMNS, second=pl.col("start").dt.epoch() / 1e6 % DAY)
    whole_scan(office(real, probing, np.random.default_rng(seeds[0])), np.random.default_rng(seeds[0]))
    days = {seed: summaries(office(real, probing, np.random.default_rng(seed))) for seed in seeds}
    print(f"False alerts on each composed day: {[len(groups(DETECTORS, day)) for day in days.values()]}", flush=True)
    print_table(["Planted", f"Found, of {len(days)}"], (recall(title, days) for title in CASES))
    print(f"False alerts in a simulated fortnight: {len(groups(DETECTORS, summaries(Network().flows(range(14)))))}")
