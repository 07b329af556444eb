"""Traffic with what peers warn of. One peer's word is context; it takes another's, or local evidence, to alert."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

import polars as pl

from oddwire.detectors.columns import ASKED_PORT
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken
from oddwire.detectors.messages import keep_first, without_forwarders
from oddwire.detectors.outcomes import IS_PROBE
from oddwire.detectors.scans.attempts import ATTEMPTS
from oddwire.detectors.signatures import ATTACK, IS_DOMAIN
from oddwire.detectors.tallies import FIRST_AND_LAST, FLOWS, by_time, ends, hourly
from oddwire.records.activity import activity_of
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW, Finding
from oddwire.records.peers import CRYING_WOLF, ENOUGH, KIND, LOCAL_EVIDENCE, Peer
from oddwire.records.protocols import TCP
from oddwire.records.severity import Severity
from oddwire.records.tables import EPOCH, OWN_ALERTS, Batch
from oddwire.records.wording import counted, how_often, listed

MOST_ROWS, MOST_ALERTS = 200_000, 1_000
MOST_CONTEXT = 20  # indicators of one peer, so that a liar cannot bury the queue either
MOST_UNBACKED = 20  # entries that home hosts called, with no other witness; true warnings are seldom met
INDICATOR, WEIGHT = pl.col("indicator"), pl.col("weight")
NO_EVIDENCE = ("background", "informational signatures")  # families
HOUR_OF_PAIR = ["source", "target", "window"]


class Grapevine(Protocol):
    def peers(self) -> Sequence[Peer]: ...
    def undismissed(self, findings: Sequence[Finding]) -> list[Finding]: ...
    def hits(self, batch: Batch) -> Iterator[pl.DataFrame]: ...


def _rows(grapevine: Grapevine, name: str, table: pl.LazyFrame) -> pl.LazyFrame:
    found = pl.concat([OWN_ALERTS.to_frame(), *grapevine.hits({name: table.collect()})], how="diagonal_relaxed")
    rows = found.lazy().filter(priority=ATTACK).drop_nulls("src_ip").with_columns(pl.col("time").fill_null(EPOCH))
    return by_time(rows.select(INDICATOR, **ends("time", "time") | {"port": ASKED_PORT}), window=WINDOW)


def _listings(indicator: str, by_entry: dict[str, list[Peer]]) -> dict[Peer, str]:
    """A peer that lists a parent domain warns of this one too, so that nobody's closer entry can silence it."""
    labels = indicator.split(".")
    parents = (".".join(labels[start:]) for start in reversed(range(len(labels))))
    return {peer: entry for entry in parents for peer in by_entry.get(entry, ())}


def _contacts(scene: Scene, reductions: Sequence[Reduction]) -> pl.DataFrame:
    """Keep what a home host did itself, and what came from a listed address."""
    rows = pl.concat(scene[reduction] for reduction in reductions)
    rows = rows.group_by(*ACTIVITY_KEYS, INDICATOR).agg(FLOWS.max(), *FIRST_AND_LAST)
    rows = rows.with_columns(inbound=pl.col("source") == INDICATOR, from_home=scene.home.hold("source"))
    is_own = pl.when("inbound").then("from_home").otherwise(~IS_DOMAIN & scene.home.hold("target"))
    rows = rows.filter(~is_own, pl.col("inbound") | pl.col("from_home"))
    rows = pl.concat([rows.filter(~IS_DOMAIN), without_forwarders(rows.filter(IS_DOMAIN), "indicator")])
    probes = scene[ATTEMPTS].filter(IS_PROBE).select(*ACTIVITY_KEYS, probed=True)
    rows = rows.join(probes, on=ACTIVITY_KEYS, how="left", nulls_equal=True)
    unproven = pl.col("probed").fill_null(False) | pl.col("proto").ne_missing(TCP)
    return rows.with_columns(forgeable=pl.col("inbound") & unproven)


def _with_local_evidence(rows: pl.DataFrame, findings: Sequence[Finding]) -> pl.DataFrame:
    """That is another detector's finding on the same hosts in the same hour, or on the same domain.

    What anyone could forge or the whole Internet does is none. Nor is a talk with a resolver evidence on a name.
    """
    telling = [
        one
        for one in findings
        if one.severity is not Severity.INFO and one.family not in NO_EVIDENCE and not one.forgeable
    ]
    pairs = (activity_of(telling) if telling else rows.clear()).select(HOUR_OF_PAIR).unique()
    pairs = pairs.cast(rows.select(HOUR_OF_PAIR).schema).with_columns(paired=True)
    named = [f"{one.anchor} {name}" for one in telling for name in one.domains]
    on_name = pl.concat_str("source", INDICATOR, separator=" ").is_in(named)
    rows = rows.join(pairs, on=HOUR_OF_PAIR, how="left", nulls_equal=True)
    return rows.with_columns(local=pl.when(IS_DOMAIN).then(on_name).otherwise(pl.col("paired").fill_null(False)))


def _weights(rows: pl.DataFrame, listings: dict[str, dict[Peer, str]]) -> dict[Peer, float]:
    """A peer that lists whatever the site calls would turn each mistake of another into an alert."""
    called = rows.filter(~pl.col("inbound"), ~pl.col("local").any().over(INDICATOR))["indicator"].unique()
    unbacked = Counter(peer for one in called if len(listings[one]) == 1 for peer in listings[one])
    return {
        peer: min(peer.weight, CRYING_WOLF) if unbacked[peer] > MOST_UNBACKED else peer.weight
        for peer in set().union(*listings.values())
    }


def _explain(listings: dict[Peer, str], weights: dict[Peer, float], rows: pl.DataFrame) -> Finding:
    indicator, weight, inbound = rows.select("indicator", "weight", "inbound").row(0)
    local, forgeable, is_domain = rows.select(pl.any("local"), pl.all("forgeable"), domain=IS_DOMAIN.all()).row(0)
    wolves = sorted(peer.name for peer in listings if weights[peer] < peer.weight)
    hosts, names = rows["target" if inbound else "source"], sorted(peer.name for peer in listings)
    who = (hosts[0] or "the server") if hosts.n_unique() == 1 else counted(hosts.n_unique(), "host")
    return finding(
        hourly(rows).sort(ACTIVITY_KEYS),
        kind=KIND,
        severity=Severity.MEDIUM if weight + LOCAL_EVIDENCE * local >= ENOUGH and not forgeable else Severity.LOW,
        family="warnings",
        anchor=indicator,
        summary=f"{who} {'heard from' if inbound else 'asked for' if is_domain else 'called'} {indicator} "
        f"{how_often(int(rows['flows'].sum()), time_taken(rows))}; {listed(names, len(names))} warned of it, "
        f"with a weight of {weight:.2f}{', and local evidence agrees' if local else ''}.",
        usual="; ".join(f"{name} lists so much of the traffic that it counts for little" for name in wolves) or None,
        could_be="a peer's mistake or lie, or an address that many sites share",
        domains=(indicator,) if is_domain else (),
        unmistakable=True,  # or a baseline could raise one peer's word to an alert
        forgeable=forgeable,
        evidence={
            "indicator": indicator,
            "weights": {peer.name: round(weights[peer], 2) for peer in listings},
            "listed": {peer.key: entry for peer, entry in listings.items()},
            "local_evidence": local,
            "hosts": commonest(hosts.drop_nulls()),
        },
    )


def _revise(grapevine: Grapevine, needs: Sequence[Reduction], scene: Scene, findings: list[Finding]) -> list[Finding]:
    if all(scene[reduction].is_empty() for reduction in needs):
        return findings
    rows, by_entry = _with_local_evidence(_contacts(scene, needs), grapevine.undismissed(findings)), defaultdict(list)
    for peer in grapevine.peers():
        for entry in peer.indicators:
            by_entry[entry].append(peer)
    listings = {indicator: _listings(indicator, by_entry) for indicator in rows["indicator"].unique()}
    weights = _weights(rows, listings)
    totals = {indicator: sum(weights[peer] for peer in peers) for indicator, peers in listings.items()}
    rows = rows.with_columns(weight=INDICATOR.replace_strict(totals, return_dtype=pl.Float64)).filter(WEIGHT > 0)
    alerts = (WEIGHT + LOCAL_EVIDENCE * pl.col("local").any() >= ENOUGH).all() & ~pl.col("forgeable").all()
    ranks = rows.group_by(INDICATOR, "inbound").agg(pl.any("local"), pl.min("first_seen"), alerts=alerts)
    ranks = ranks.sort(~pl.col("local"), "inbound", "first_seen", INDICATOR)
    shown, told = ranks.filter("alerts").head(MOST_ALERTS).select(INDICATOR, "inbound").rows(), Counter[str]()
    for indicator, inbound in ranks.filter(~pl.col("alerts")).select(INDICATOR, "inbound").rows():
        if keys := [peer.key for peer in listings[indicator] if told[peer.key] < MOST_CONTEXT]:
            told.update(keys)
            shown.append((indicator, inbound))
    parts = rows.partition_by("indicator", "inbound", as_dict=True)
    return findings + [
        _explain(listings[key[0]], weights, one) for key in shown for one in each_episode(parts[key], "indicator")
    ]


def detector_for(grapevine: Grapevine) -> Detector:
    """It has nothing to say until it has seen the other detectors' findings."""
    keys, measures, keep = (
        (*ACTIVITY_KEYS, "indicator"),
        (FLOWS.sum(), *FIRST_AND_LAST),
        keep_first(pl.col("source") != INDICATOR),
    )
    needs = tuple(
        Reduction(f"warnings in {name}", name, partial(_rows, grapevine, name), keys, measures, MOST_ROWS, keep)
        for name in ("flows", "dns", "http", "tls")
    )
    return Detector(None, needs, lambda scene: (), (ATTEMPTS,), partial(_revise, grapevine, needs))
