"""Timing channels of 500 packets, sent by a host of each real capture. Every other capture was kept for development."""

import math
import random
from collections import Counter
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from harness import LEARNT_DAYS, learnt_site, print_table
from scratch import new_path, table

import oddwire
from oddwire.synthetic.network import Network
from oddwire.synthetic.stories.timing import BEGINNING, GAP_COUNT, jitterbug, on_off, stream, two_levels
from oddwire.synthetic.traffic import START, Traffic, pcap

KIND = "timing_channel"
JITTERS = (0.0005, 0.002, 0.005, 0.01)
WEB, CROWDED, CROWD = 443, 5004, 8
SLOWEST_JITTERBUG = 0.015  # the median gap of a flow that leaves room for delays of up to 20 ms

Gaps = list[float]


def bits_to_gaps(rng: random.Random, real: Gaps) -> Gaps:
    """Eight bits in three gaps of 50 ms and so many steps of 10, with the 256 shortest codes (Sellke et al.)."""
    codes = sorted(product(range(11), repeat=3), key=sum)[:256]
    return [0.05 + 0.01 * steps for code in rng.choices(codes, k=GAP_COUNT) for steps in code][:GAP_COUNT]


def typing(rng: random.Random) -> Gaps:
    return [rng.lognormvariate(-1.8, 0.6) for _ in range(GAP_COUNT)]


def rotated(rng: random.Random, real: Gaps) -> Gaps:
    """A secret offset for each gap hides the levels, which leaves each packet a uniform delay."""
    return (real + np.diff([rng.uniform(0, 0.02) for _ in range(GAP_COUNT + 1)])).tolist()


def modelled(rng: random.Random, real: Gaps) -> Gaps:
    logs = np.log(real)
    return [math.exp(rng.gauss(logs.mean(), logs.std())) for _ in real]


CHANNELS: dict[str, Callable[[random.Random, Gaps], Gaps]] = {
    "Two levels, 100 and 200 ms": lambda rng, real: two_levels(rng, 0.1),
    "Two levels, 50 and 100 ms": lambda rng, real: two_levels(rng, 0.05),
    "Two levels, 20 and 40 ms": lambda rng, real: two_levels(rng, 0.02),
    "On/off, slots of 100 ms": lambda rng, real: on_off(rng, 0.1),
    "On/off, slots of 40 ms": lambda rng, real: on_off(rng, 0.04),
    "8 bits to 3 gaps, steps of 10 ms": bits_to_gaps,
    "Jitterbug of 20 ms on simulated typing": lambda rng, real: jitterbug(rng, typing(rng), 0.01),
    "Jitterbug of 20 ms on a real flow": lambda rng, real: jitterbug(rng, real, 0.01),
    "The same, with rotating offsets": rotated,
    "Replay of a real flow's gaps, in the data's order": lambda rng, real: rng.sample(real, len(real)),
    "Log-normal model of a real flow": modelled,
    "No channel: the real flow itself": lambda rng, real: real,
}


def carriers(captures: list[Path]) -> list[Gaps]:
    blocks = pl.concat(oddwire.flows(capture, table="gaps") for capture in captures)
    senders = blocks.group_by(pl.exclude("time", "since", "gaps"), maintain_order=True).agg(pl.col("gaps").explode())
    print(f"{len(senders)} long senders in {len(blocks)} blocks")
    return senders.filter(pl.col("gaps").list.median() >= SLOWEST_JITTERBUG)["gaps"].to_list()


def stretch(rng: random.Random, carrier: Gaps) -> Gaps:
    """From anywhere in it, going round if it is too short."""
    return np.resize(np.roll(carrier, rng.randrange(len(carrier))), GAP_COUNT).tolist()


def findings(capture: Path, start: float, traffic: Traffic, site: Path | None = None) -> list[oddwire.Finding]:
    planted = new_path(".pcap")
    planted.write_bytes(pcap((time - START - BEGINNING + start, frame) for time, frame in sorted(traffic.records)))
    return [one for incident in oddwire.scan([capture, planted], site=site) for one in incident.findings]


def trial(capture: Path, carrier: Gaps, seed: str, tally: Counter[object]) -> None:
    """One host sends every channel, each to a target of its own. A host's flows are not compared with each other."""
    flows = oddwire.flows(capture)
    host = min(flows["src_ip"].filter(~flows["src_ip"].str.contains(":")).mode(), default="10.8.19.66")
    start, traffic = max(flows["start"].min().timestamp(), 1), Traffic()
    rng = traffic.random = random.Random(seed)
    cases = {f"203.0.113.{number}": case for number, case in enumerate(product(CHANNELS, JITTERS, (WEB, CROWDED)), 1)}
    for target, (name, jitter, port) in cases.items():
        stream(traffic, host, target, port, CHANNELS[name](rng, stretch(rng, carrier)), jitter)
    for number in range(CROWD):
        stream(traffic, f"10.8.19.{100 + number}", "198.51.100.1", CROWDED, stretch(rng, carrier), JITTERS[number % 2])
    for one in findings(capture, start, traffic):
        tally[cases.get(one.target), one.severity.is_alert] += one.kind == KIND

    traffic.records.clear()  # the other detectors would take so many channels for one application
    stream(traffic, host, "203.0.113.1", WEB, two_levels(rng, 0.05), JITTERS[1])
    alone = [one for one in findings(capture, start, traffic) if one.target == "203.0.113.1" and one.severity.is_alert]
    tally.update(trials=1, found=bool(alone), without=any(one.kind != KIND for one in alone))


def under_budget(seed: int, count: int = 20) -> str:
    """No real capture is long enough to learn from, so these channels run in the simulated office."""
    office, traffic = Network(50, seed), Traffic(seed)
    site = learnt_site(table(office.flows(range(LEARNT_DAYS))), seed=seed)
    day = office.flows(range(LEARNT_DAYS, LEARNT_DAYS + 1))
    hosts = day["src_ip"].value_counts().sort("count", "src_ip")["src_ip"].tail(count)
    for number, host in enumerate(hosts):
        stream(traffic, host, "203.0.113.1", CROWDED + number, two_levels(traffic.random, 0.05), JITTERS[1])
    found = findings(table(day), day["start"].median().timestamp(), traffic, site)
    return f"{sum(one.kind == KIND and one.severity.is_alert for one in found)} of {count}"


def main(data: Path, seeds: range) -> None:
    captures, tally = sorted((data / "traffic").iterdir())[::2], Counter[object]()
    real = carriers(captures)
    for seed, (number, capture) in product(seeds, enumerate(captures)):
        trial(capture, real[number % len(real)], f"{seed} {number}", tally)

    def cell(*case: object) -> str:
        alerts, context = (tally[case, is_alert] / tally["trials"] for is_alert in (True, False))
        return f"{alerts:.0%}" + f" (+{context:.0%})" * bool(context)

    for port, title in ((WEB, "Alone"), (CROWDED, f"Among {CROWD} like flows")):
        rows = ([name, *(cell(name, jitter, port) for jitter in JITTERS)] for name in CHANNELS)
        print_table([title, *(f"{jitter * 1000:g} ms" for jitter in JITTERS)], rows)
    print(f"{len(real)} carriers. Of {tally['trials']} single channels, {tally['found']} alert;", end=" ")
    print(f"without the detector, {tally['without']}.")
    print("With a baseline, at a budget of one a day:", *map(under_budget, seeds))
    false = [one for path in captures for found in oddwire.scan(path) for one in found.findings if one.kind == KIND]
    print(f"Findings in {len(captures)} unplanted captures: {len(false)}", *(one.summary for one in false), sep="\n")
