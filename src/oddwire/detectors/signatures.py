"""Another sensor's signature hits, gathered into one finding for each home host and episode."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors.attempts import STRANGERS_THAT_SHOW_EXPOSURE, time_taken
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import SAMPLE_SIZE, commonest, each_episode, finding
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW, Finding
from oddwire.records.networks import Networks, as_numbers
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

MOST_ROWS = 200_000
LONGEST_NAME = 200
# Priorities, as in classification.config: 1 is an attack or malware, 2 an attempt, 3 a probe, and 4 a plain event.
SEVERITIES = {1: Severity.HIGH, 2: Severity.MEDIUM, 3: Severity.LOW, 4: Severity.INFO}
LAST_ALERT, CONTEXT, LEAST = 2, 3, 4
# Emerging Threats' sets that describe traffic without accusing it, whatever their class, and the engine's own events.
INFORMATIONAL = r"^(?:(?:ET|ETPRO|GPL) (?:INFO|POLICY|HUNTING|CHAT|GAMES|P2P|ICMP_INFO)|SURICATA) "
RULE = ("signature_id", "signature", "category", "priority")

PRIORITY = pl.col("priority")


def _rows(alerts: pl.LazyFrame) -> pl.LazyFrame:
    priority = PRIORITY.fill_null(CONTEXT).clip(1, LEAST)
    is_informational = pl.col("signature").str.contains(INFORMATIONAL)
    return alerts.drop_nulls(["src_ip", "dst_ip"]).select(
        "proto",
        "signature_id",
        pl.col("signature", "category").str.head(LONGEST_NAME),
        priority=pl.when(is_informational).then(priority.clip(CONTEXT)).otherwise(priority),
        source="src_ip",
        target="dst_ip",
        port="dst_port",
        window=pl.col("time").dt.truncate(WINDOW),
        hits=pl.lit(1, pl.Int64),
        first_seen="time",
        last_seen="time",
    )


def _keep(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    """Let the rules take turns, the most urgent first, so that one rule's storm pushes out no other rule."""
    rows = summary.sort("last_seen", *ACTIVITY_KEYS, *RULE, descending=True)
    return rows.sort(pl.int_range(pl.len()).over("signature_id"), PRIORITY, maintain_order=True).head(room)


def _prepare(summary: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """Anchor each hit to its home host. A rule that the whole Internet trips is context, unless it has priority 1."""
    source, target = (home.contain(pl.lit(as_numbers(summary[end]))) for end in ("source", "target"))
    rows, inbound = summary.with_columns(inbound=target & ~source), pl.col("inbound")
    strangers = pl.col("source").n_unique().over("signature_id", "inbound")
    is_background = inbound & (PRIORITY == LAST_ALERT) & (strangers >= STRANGERS_THAT_SHOW_EXPOSURE)
    return rows.with_columns(
        priority=pl.when(is_background).then(CONTEXT).otherwise(PRIORITY),
        anchor=pl.when(inbound).then("target").otherwise("source"),
    )


def _explain(rows: pl.DataFrame) -> Finding:
    rules = rows.group_by(RULE).agg(pl.sum("hits")).sort(PRIORITY, -pl.col("hits"), *RULE[:-1])
    lead, anchor = rules.row(0, named=True), rows["anchor"][0]
    peers = rows.select(peer=pl.when("inbound").then("source").otherwise("target"))["peer"]
    peer = peers[0] if peers.n_unique() == 1 else counted(peers.n_unique(), "host")
    others = f" and {counted(len(rules) - 1, 'other rule')}" if len(rules) > 1 else ""
    # One packet may trip several rules.
    activity = rows.group_by(*ACTIVITY_KEYS).agg(pl.min("first_seen"), pl.max("last_seen"), flows=pl.max("hits"))
    return finding(
        activity,
        kind="signature",
        severity=SEVERITIES[lead["priority"]],
        family="signatures" if lead["priority"] <= LAST_ALERT else "informational signatures",
        anchor=anchor,
        summary=f"Traffic between {anchor} and {peer} "
        f'matched "{lead["signature"] or lead["signature_id"]}"{others} '
        f"{counted(int(rules['hits'].sum()), 'time')} in {time_taken(rows)}.",
        unmistakable=True,
        could_be="a rule that also matches harmless traffic",
        evidence={"rules": len(rules), "signatures": rules.head(SAMPLE_SIZE).to_dicts(), "peers": commonest(peers)},
    )


def score(scene: Scene) -> Iterator[Finding]:
    for tier in (PRIORITY <= LAST_ALERT, PRIORITY > LAST_ALERT):
        yield from map(_explain, each_episode(scene[HITS].filter(tier), "anchor"))


HITS = Reduction(
    name="signature hits",
    table="alerts",
    rows=_rows,
    keys=(*ACTIVITY_KEYS, *RULE),
    measures=(pl.sum("hits"), pl.min("first_seen"), pl.max("last_seen")),
    cap=MOST_ROWS,
    keep=_keep,
    prepare=_prepare,
)
DETECTOR = Detector(sees=None, needs=(HITS,), score=score)
