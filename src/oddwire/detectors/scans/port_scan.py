"""One source tries many ports of one host, and most lead nowhere."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from oddwire.detectors.columns import IS_ARP, IS_ICMP, IS_WELL_KNOWN, PORT, PROTO, SERVICE
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import SAMPLE_SIZE, commonest, each_episode, finding, time_taken, with_episodes
from oddwire.detectors.floods.surges import SURGES, attempts_outside_floods
from oddwire.detectors.outcomes import FAILED, IS_PROBE, OUTCOME, SERVED
from oddwire.detectors.scans import attempts
from oddwire.records.incidents import Finding
from oddwire.records.protocols import FIRST_EPHEMERAL_PORT, UDP
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, listed

ENOUGH_EVIDENCE = 15  # no client falls back through this many well-known ports of one host
UNMISTAKABLE_PORTS = 500  # within an hour; such a scan stands out even from the Internet's background
EVIDENCE_AT_EACH_OF_SEVERAL, EVIDENCE_AT_SEVERAL = 5, 50  # a few ports of each of a few home hosts

# What a failed port is worth. FTP, RPC and calls negotiate high ports, and fail on them for innocent reasons.
FAILURE_WEIGHT = (
    pl.when(IS_WELL_KNOWN)
    .then(1.0)
    .when((PROTO == UDP) & (PORT >= FIRST_EPHEMERAL_PORT))
    .then(0.0)  # traceroute, and replies to multicast
    .when((PROTO == UDP) | (PORT >= FIRST_EPHEMERAL_PORT))
    .then(0.25)
    .otherwise(0.5)
)
EVIDENCE = pl.when(OUTCOME == FAILED).then(FAILURE_WEIGHT).when(OUTCOME == SERVED).then(-1.0).otherwise(0.25)
PAIR = ["source", "target"]


def scans(summary: pl.DataFrame) -> pl.DataFrame:
    """Pick the rows that belong to port scans."""
    rows = summary.filter(~IS_ARP, ~IS_ICMP)
    rows = attempts.often_probing(rows, PAIR, EVIDENCE_AT_EACH_OF_SEVERAL)
    rows = rows.filter(~pl.col("background") | (IS_PROBE.sum().over(*PAIR, "window") >= UNMISTAKABLE_PORTS))
    if rows.is_empty():
        return rows
    rows = with_episodes(rows, PAIR, IS_PROBE)
    ports = rows.group_by("episode", PROTO, PORT).agg(OUTCOME.max(), pl.first("source", "at_home"), pl.min("window"))
    evidence = pl.col("evidence")
    ports = ports.with_columns(evidence=EVIDENCE)
    pairs = ports.group_by(pair="episode").agg(evidence.sum(), pl.first("source", "at_home"), pl.min("window"))
    pairs = with_episodes(pairs.filter(evidence >= EVIDENCE_AT_EACH_OF_SEVERAL), ["source"], evidence > 0)
    several = pl.col("at_home") & ((evidence * pl.col("at_home")).sum().over("episode") >= EVIDENCE_AT_SEVERAL)
    scanned = pairs.filter((evidence >= ENOUGH_EVIDENCE) | several).select(episode="pair")
    return attempts.without_routine(rows.join(scanned, on="episode", how="semi"))


def _explain(usual: str | None, rows: pl.DataFrame) -> Finding:
    source, hosts = rows["source"][0], rows["target"].n_unique()
    services = rows.sort(PORT, PROTO).select(SERVICE, OUTCOME)
    ports = services["service"].n_unique()
    open_ports = services.filter(OUTCOME != FAILED)["service"].unique(maintain_order=True)
    sample = open_ports.head(SAMPLE_SIZE).to_list()
    return finding(
        rows,
        kind="port_scan",
        severity=Severity.MEDIUM,
        family=attempts.FAMILY,
        anchor=source,
        summary=f"{source} tried {counted(ports, 'port')} of "
        f"{rows['target'][0] if hosts == 1 else counted(hosts, 'host')} in {time_taken(rows)}; "
        f"{listed(sample, len(open_ports)) or 'none'} answered.",
        usual=usual,
        technique="T1046",
        strength=ports / ENOUGH_EVIDENCE,
        unmistakable=ports >= UNMISTAKABLE_PORTS,
        forgeable=attempts.is_forgeable(rows),
        could_be="a vulnerability scanner or an inventory tool",
        evidence={
            "ports_tried": ports,
            "ports_answered": len(open_ports),
            "answered": sample,
            "targets": commonest(rows["target"]),
        },
    )


def score(scene: Scene) -> Iterator[Finding]:
    summary = attempts_outside_floods(scene)
    if len(rows := scans(summary)):
        most = attempts.most_failures(summary, rows, PAIR, "port")
        usual = f"no other host fails on more than {counted(most, 'port')} of any host" if most else None
        yield from scene.explained(partial(_explain, usual), each_episode(rows, "source"))


DETECTOR = Detector("port scans", (attempts.ATTEMPTS,), score, context=(SURGES,))
