"""The Internet's constant probing of exposed hosts: context for each target, never an alert."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors.columns import SERVICE
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken
from oddwire.detectors.floods.surges import SURGES, attempts_outside_floods
from oddwire.detectors.outcomes import IS_PROBE
from oddwire.detectors.scans import attempts
from oddwire.records.incidents import Finding
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, listed

MOST_TARGETS = 256  # those probed less share one finding


def _explain(rows: pl.DataFrame) -> Finding:
    sources, hosts = rows["source"].n_unique(), rows["target"].n_unique()
    services = rows.select(SERVICE)["service"]
    probes = commonest(services)
    return finding(
        rows,
        kind="port_scan",
        severity=Severity.LOW,
        family="background",
        anchor=rows["anchor"][0],
        summary=f"{counted(sources, 'outside address')} probed "
        f"{rows['target'][0] if hosts == 1 else counted(hosts, 'host')} "
        f"on {listed(probes, services.n_unique())} in {time_taken(rows)}.",
        technique="T1595.001",
        forgeable=True,
        could_be="the probing that every address open to the Internet gets",
        evidence={"ports_tried": services.n_unique(), "probes": probes, "sources": commonest(rows["source"])},
    )


def score(scene: Scene) -> Iterator[Finding]:
    rows = attempts_outside_floods(scene).filter("background", IS_PROBE)
    busiest = rows.group_by("target").len().top_k(MOST_TARGETS, by=["len", "target"])["target"]
    anchor = pl.when(pl.col("target").is_in(busiest.implode())).then("target").otherwise(pl.lit("other hosts"))
    return map(_explain, each_episode(rows.with_columns(anchor=anchor), "anchor"))


DETECTOR = Detector("probing from the Internet", (attempts.ATTEMPTS,), score, context=(SURGES,))
