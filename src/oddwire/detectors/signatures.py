"""Hits of rules and indicators, our own or another sensor's, gathered into a finding for each home host and episode."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from oddwire.detectors.columns import ASKED_PORT
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import SAMPLE_SIZE, commonest, each_episode, finding, time_taken
from oddwire.detectors.outcomes import IS_PROBE
from oddwire.detectors.scans.attempts import ATTEMPTS, STRANGERS_THAT_SHOW_EXPOSURE
from oddwire.detectors.tallies import FIRST_AND_LAST
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW, Finding
from oddwire.records.networks import Networks
from oddwire.records.protocols import TCP, UDP
from oddwire.records.severity import Severity
from oddwire.records.tables import EPOCH, OWN_ALERTS
from oddwire.records.wording import counted

MOST_ROWS = 200_000
LONGEST_NAME = 200
MOST_ENTRIES = 1_000  # not a sample, since the offenders are drawn from them
# Priorities, as in classification.config: 1 is an attack or malware, 2 an attempt, 3 a probe, and 4 a plain event.
SEVERITIES = {1: Severity.HIGH, 2: Severity.MEDIUM, 3: Severity.LOW, 4: Severity.INFO}
ATTACK, LAST_ALERT, CONTEXT, LEAST = 1, 2, 3, 4
# Emerging Threats' sets that describe traffic without accusing it, whatever their class, and the engine's own events.
INFORMATIONAL = r"^(?:(?:ET|ETPRO|GPL) (?:INFO|POLICY|HUNTING|CHAT|GAMES|P2P|ICMP_INFO)|SURICATA) "
RULE = ("signature_id", "signature", "indicator", "category", "technique", "priority")
EVERY_WORLD = 0b1111
UNNAMED_SERVER = "the web server"  # whose own log does not give its address

PRIORITY, INBOUND, IS_INDICATOR = pl.col("priority"), pl.col("inbound"), pl.col("indicator").is_not_null()
IS_DOMAIN = pl.col("indicator").str.contains(r"\.[a-z][a-z0-9-]*$")


def _rows(alerts: pl.LazyFrame) -> pl.LazyFrame:
    priority, time = PRIORITY.fill_null(CONTEXT).clip(1, LEAST), pl.col("time").fill_null(EPOCH)
    is_informational = pl.col("signature").str.contains(INFORMATIONAL)
    alerts = alerts.match_to_schema(OWN_ALERTS, missing_columns="insert")
    return alerts.drop_nulls("src_ip").select(
        "proto",
        "signature_id",
        "indicator",
        "technique",
        pl.col("worlds").fill_null(EVERY_WORLD),
        pl.col("signature", "category").str.head(LONGEST_NAME),
        priority=pl.when(is_informational).then(priority.clip(CONTEXT)).otherwise(priority),
        source="src_ip",
        target="dst_ip",
        port=ASKED_PORT,
        window=time.dt.truncate(WINDOW),
        hits=pl.lit(1, pl.Int64),
        first_seen=time,
        last_seen=time,
    )


def _keep(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    """Let the rules take turns, the most urgent first, so that one rule's storm pushes out no other rule."""
    rows = summary.sort("last_seen", *ACTIVITY_KEYS, *RULE, "worlds", descending=True)
    turn = pl.int_range(pl.len()).over("signature_id", "indicator")
    return rows.sort(turn, PRIORITY, maintain_order=True).head(room)


def _prepare(summary: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """Keep the hits that hold with these home networks, and anchor each to its home host."""
    source, target = (home.hold(end).fill_null(True) for end in ("source", "target"))
    world = pl.lit(2).pow(2 * source.cast(pl.UInt8) + target.cast(pl.UInt8))
    rows = summary.with_columns(inbound=target & ~source).filter(pl.col("worlds") & world > 0)
    return rows.with_columns(anchor=pl.when(INBOUND).then("target").otherwise("source").fill_null(UNNAMED_SERVER))


def _weighed(scene: Scene) -> pl.DataFrame:
    """From outside, a mere probe is context. So is what the whole Internet trips, unless it has priority 1."""
    rows, attempts = scene[HITS], scene[ATTEMPTS]
    probes = attempts.filter(IS_PROBE).select(*ACTIVITY_KEYS, probed=True)
    rows = rows.join(probes, on=ACTIVITY_KEYS, how="left", nulls_equal=True, maintain_order="left")
    priority = pl.when(INBOUND & IS_INDICATOR).then(PRIORITY.clip(LAST_ALERT)).otherwise(PRIORITY)
    is_exploit = (priority == ATTACK) & pl.col("proto").eq_missing(UDP)  # one datagram may be all that it needs
    strangers = pl.col("source").n_unique().over("signature_id", IS_INDICATOR, INBOUND, "probed")
    is_common = (priority == LAST_ALERT) & (strangers >= STRANGERS_THAT_SHOW_EXPOSURE)
    is_context = INBOUND & (is_common | (pl.col("probed") & ~is_exploit))
    return rows.with_columns(priority=pl.when(is_context).then(priority.clip(CONTEXT)).otherwise(priority))


def _explain(rows: pl.DataFrame) -> Finding:
    rules = rows.group_by(RULE).agg(pl.sum("hits")).sort(PRIORITY, -pl.col("hits"), *RULE[:-1])
    lead, anchor = rules.row(0, named=True), rows["anchor"][0]
    peers = rows.select(peer=pl.when(INBOUND).then("source").otherwise("target").fill_null(UNNAMED_SERVER))["peer"]
    peer = peers[0] if peers.n_unique() == 1 else counted(peers.n_unique(), "host")
    matched, explanation = (_of_indicators if lead["indicator"] else _of_rules)(rules, lead)
    explanation["evidence"]["peers"] = commonest(peers)
    unproven = (INBOUND & (pl.col("probed") | (pl.col("proto") != TCP))).fill_null(False)
    # One packet may trip several rules.
    activity = rows.group_by(*ACTIVITY_KEYS).agg(*FIRST_AND_LAST, flows=pl.max("hits"))
    return finding(
        activity,
        severity=SEVERITIES[lead["priority"]],
        family="signatures" if lead["priority"] <= LAST_ALERT else "informational signatures",
        anchor=anchor,
        summary=f"Traffic between {anchor} and {peer} matched {matched} "
        f"{counted(int(rules['hits'].sum()), 'time')} in {time_taken(rows)}.",
        unmistakable=True,
        forgeable=rows.select(unproven.all()).item(),
        **explanation,
    )


def _of_rules(rules: pl.DataFrame, lead: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    others = f" and {counted(len(rules) - 1, 'other rule')}" if len(rules) > 1 else ""
    return f'"{lead["signature"] or lead["signature_id"]}"{others}', {
        "kind": "signature",
        "technique": next(iter(rules["technique"].drop_nulls()), None),
        "could_be": "a rule that also matches harmless traffic",
        "evidence": {
            "rules": len(rules),
            "signatures": rules.drop("indicator", "technique").head(SAMPLE_SIZE).to_dicts(),
        },
    }


def _of_indicators(rules: pl.DataFrame, lead: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    entries = rules["indicator"].unique(maintain_order=True)
    others = f" and {counted(len(entries) - 1, 'other indicator')}" if len(entries) > 1 else ""
    return f"the indicator {lead['indicator']} of {lead['category']}{others}", {
        "kind": "indicator",
        "domains": tuple(entries) if rules.select(IS_DOMAIN.all()).item() else (),
        "could_be": "an entry that is out of date, or an address that many sites share",
        "evidence": {"indicators": rules.select("indicator", "hits", list="category").head(MOST_ENTRIES).to_dicts()},
    }


def score(scene: Scene) -> Iterator[Finding]:
    rows = _weighed(scene)
    for tier in (PRIORITY <= LAST_ALERT, PRIORITY > LAST_ALERT):
        for sort in (~IS_INDICATOR, IS_DOMAIN, ~IS_DOMAIN):  # apart, so that allowing a domain hides no address
            yield from scene.explained(_explain, each_episode(rows.filter(tier, sort), "anchor"))


HITS = Reduction(
    name="signature hits",
    table="alerts",
    rows=_rows,
    keys=(*ACTIVITY_KEYS, *RULE, "worlds"),
    measures=(pl.sum("hits"), *FIRST_AND_LAST),
    cap=MOST_ROWS,
    keep=_keep,
    prepare=_prepare,
)
DETECTOR = Detector(sees=None, needs=(HITS,), score=score, context=(ATTEMPTS,))
