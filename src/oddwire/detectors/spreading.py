"""One payload that a model does not know, passed on by the hosts that received it."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors.columns import SERVICE
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken
from oddwire.detectors.tallies import FIRST_AND_LAST, FLOWS, by_time, ends
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW, Finding
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

UNKNOWN = "unknown_payloads"
"""Flows, with a `sketch` that is equal where their clients sent nearly the same."""
FEWEST_RELAYS, FEWEST_TARGETS = 3, 10


def _rows(flows: pl.LazyFrame) -> pl.LazyFrame:
    return by_time(flows.drop_nulls(["sketch", "start"]).select("sketch", **ends()), window=WINDOW)


DELIVERIES = Reduction(
    name="unknown payloads",
    table=UNKNOWN,
    rows=_rows,
    keys=("sketch", *ACTIVITY_KEYS),
    measures=(FLOWS.sum(), *FIRST_AND_LAST),
    cap=1_000_000,
    keep=lambda rows, count: rows.top_k(count, by=[pl.len().over("sketch"), "sketch", *ACTIVITY_KEYS]),
)


def _relays(rows: pl.DataFrame) -> pl.DataFrame:
    """The hosts that first sent the payload after they had received it."""
    sent = rows.group_by(host="source").agg(sent=pl.min("first_seen"))
    received = rows.group_by(host="target").agg(received=pl.min("first_seen"))
    return sent.join(received, "host").filter(pl.col("received") < pl.col("sent")).sort("sent", "host")


def _explain(rows: pl.DataFrame, relays: pl.DataFrame) -> Finding:
    first, service = rows.sort("first_seen", "source")["source"][0], rows.select(SERVICE)["service"][0]
    return finding(
        rows,
        kind="worm",
        severity=Severity.HIGH,
        family="payload",
        anchor=first,
        summary=f"Starting from {first}, one payload that the model does not know reached "
        f"{counted(rows['target'].n_unique(), 'host')} on {service} in {time_taken(rows)}, "
        f"and {len(relays):,} of them then sent it on.",
        usual="it resembles neither the normal streams nor any attack that the model learnt",
        technique="T1210",
        could_be="new peer-to-peer software, or a service that the model was not trained on",
        evidence={"first_host": first, "hosts_relaying": len(relays), "relays": commonest(relays["host"])},
    )


def score(scene: Scene) -> Iterator[Finding]:
    rows = scene[DELIVERIES].with_columns(payload=pl.struct("sketch", "proto", "port").hash())
    widespread = (pl.n_unique("source") > FEWEST_RELAYS) & (pl.n_unique("target") >= FEWEST_TARGETS)
    for episode in each_episode(rows.filter(widespread.over("payload")), "payload"):
        if episode["target"].n_unique() >= FEWEST_TARGETS and len(relays := _relays(episode)) >= FEWEST_RELAYS:
            yield _explain(episode, relays)


DETECTOR = Detector("payloads that spread", (DELIVERIES,), score)
