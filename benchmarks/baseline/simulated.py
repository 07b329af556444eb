"""The simulated office of 200 hosts. The scorer's settings were chosen on seeds from 100 up."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
from planting import KINDS, Change
from scratch import new_site, table

import oddwire
from oddwire.baseline.fitting import Lesson, fit
from oddwire.baseline.judging import IS_STRANGE
from oddwire.baseline.observing import Observations, conversations, observe
from oddwire.baseline.summaries import CONVERSATIONS
from oddwire.detectors.contract import Scene
from oddwire.detectors.episodes import each_episode
from oddwire.records.networks import PRIVATE
from oddwire.records.policy import Policy
from oddwire.records.tables import FLOW_REVISIONS
from oddwire.synthetic.network import MONDAY, Network

HOSTS, LEARNT, SCANNED, BUDGETS = 200, range(14), range(14, 74), (0.5, 1, 5)
DAILY_SEEDS = 4


def budgets() -> None:
    """For speed, this and `daily` skip the files, the detectors and the store."""
    rates = np.array([*map(_false_alerts, range(20))]) / len(SCANNED)
    for budget, rate in zip(BUDGETS, rates.T, strict=True):
        print(f"budget {budget}: mean {rate.mean():.2f} a day, from {rate.min():.2f} to {rate.max():.2f}")


def _false_alerts(seed: int) -> list[int]:
    office = Network(HOSTS, seed)
    alerts = _alerts([_observed(office.flows(LEARNT))], _observed(office.flows(SCANNED)), Policy(seed=seed), BUDGETS)
    print(f"seed {seed}: {alerts} alerts", flush=True)
    return alerts


def _alerts(learnt: list[Observations], seen: Observations, policy: Policy, budgets: Sequence[float]) -> list[int]:
    baseline = fit([Lesson(part, ()) for part in learnt], policy)
    hours = baseline.featured(seen, baseline.new_habits(seen), policy)
    hours = hours.with_columns(score=baseline.scorer(policy).score(hours).score)
    strange = (baseline.calibration(replace(policy, budget=one)).judge(hours).filter(IS_STRANGE) for one in budgets)
    return [sum((one["p_value"] <= one["rate"]).any() for one in each_episode(rows, "host")) for rows in strange]


def _observed(flows: pl.DataFrame) -> Observations:
    flows = pl.concat([FLOW_REVISIONS.to_frame(), flows.with_columns(final=True)], how="diagonal")
    scene = Scene(PRIVATE, {CONVERSATIONS: CONVERSATIONS.summarise(flows)})
    return observe(scene, conversations(scene, ()))


def daily() -> None:
    """Scan each day and then learn it, with no verdicts."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for seed, alerts in enumerate(pool.map(_daily_alerts, range(DAILY_SEEDS))):
            rates = np.reshape(alerts, (-1, 20)).mean(axis=1)
            print(f"budget 5, seed {seed}, a day in each 20 days:", *(f"{rate:.2f}" for rate in rates), flush=True)


def _daily_alerts(seed: int) -> list[int]:
    office, alerts = Network(HOSTS, seed), []
    learnt = [_observed(office.flows(LEARNT))]
    for day in SCANNED:
        alerts += _alerts(learnt, seen := _observed(office.flows([day])), Policy(budget=5), [5])
        learnt.append(seen)
    return alerts


def planted() -> None:
    """At one a day. The poison is a change in each of seven hours, which is 2% of the 14 days."""
    found = defaultdict(list)
    for seed in range(3):
        office, rng = Network(HOSTS, seed), np.random.default_rng(seed)
        past, days = office.flows(LEARNT), range(14, 21)
        hosts = rng.permutation(office.workstations).tolist()
        changes = [_change(KINDS[number % 3], host, days, rng) for number, host in enumerate(hosts)]
        poison = [_change(change.kind, change.host, LEARNT, rng) for change in changes[:7]]
        steady = [_change("upload", host, days, rng) for host in office.devices]
        attack, poisoned = (
            [one.flows(past, office.servers if one.kind == "logins" else hosts, rng) for one in plan]
            for plan in ([*changes, *steady], poison)
        )
        unseen = oddwire.scan(flows := table(office.flows(days), *attack))
        for name, extra in (("clean", []), ("poisoned", poisoned)):
            oddwire.learn(table(past, *extra), site=(site := new_site(seed)))
            scan = oddwire.scan(flows, site=site)
            for change in (*changes, *steady):
                if not change.is_in(unseen):
                    found[name, "upload by a device" if change in steady else change.kind].append(change.is_in(scan))
    for (name, kind), hits in sorted(found.items()):
        print(f"{name}, {kind}: {sum(hits)} of {len(hits)} that no detector names")


def _change(kind: str, host: str, days: range, rng: np.random.Generator) -> Change:
    hour = rng.integers(1, 5) if kind == "upload" else rng.integers(8, 18)
    return Change(kind, host, MONDAY + timedelta(days=int(rng.choice(days)), hours=int(hour)))
