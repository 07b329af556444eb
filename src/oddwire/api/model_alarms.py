"""A model's alarms as findings: one for each source whose flows raise far more of them than the promised rate."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from oddwire.conformal.ranks import percent
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding
from oddwire.detectors.tallies import FIRST_AND_LAST
from oddwire.models.model import Model
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW, Finding
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, listed

JUDGED = "judged_flows"
# Flows come in dependent bursts, so these are far above what chance would give independent ones.
FEWEST_ALARMS, TIMES_THE_RATE = 10, 10

_ALARM, _FLOWS = pl.col("alarm"), pl.col("flows")
MEASURES = (pl.min("p_normal"), pl.sum("flows"), *FIRST_AND_LAST)


def _rows(judged: pl.LazyFrame) -> pl.LazyFrame:
    """Quiet flows only add to their source's count."""
    of_alarms = {"target": "dst_ip", "proto": "proto", "port": "dst_port", "label": "label", "novel": "novel"}
    return judged.drop_nulls(["start", "src_ip"]).select(
        source="src_ip",
        window=pl.col("start").dt.truncate(WINDOW),
        alarm="alarm",
        **{name: pl.when(_ALARM).then(column) for name, column in of_alarms.items()},
        p_normal="p_normal",
        flows=pl.lit(1, pl.Int64),
        first_seen="start",
        last_seen=pl.coalesce("end", "start"),
    )


ALARMS = Reduction(
    name="model alarms",
    table=JUDGED,
    rows=_rows,
    keys=("source", "window", "alarm", "target", "proto", "port", "label", "novel"),
    measures=MEASURES,
    cap=1_000_000,
    keep=lambda rows, count: rows.top_k(count, by=["flows", "source", "window", "target", "port"]),
)


def _findings(name: str, rate: float, scene: Scene) -> Iterator[Finding]:
    hour = ("source", "window")
    alarms, judged = (_FLOWS * _ALARM).sum().over(hour), _FLOWS.sum().over(hour)
    stands_out = (alarms >= FEWEST_ALARMS) & (alarms >= min(TIMES_THE_RATE * rate, (1 + rate) / 2) * judged)
    rows = scene[ALARMS].with_columns(judged=judged, stands_out=stands_out).filter(_ALARM)
    for episode in each_episode(rows.filter("stands_out"), "source"):
        yield _explain(episode, name, rate, Severity.MEDIUM)
    for episode in each_episode(rows.filter(~pl.col("stands_out")), "source"):
        yield _explain(episode, name, rate, Severity.INFO)


def _explain(rows: pl.DataFrame, name: str, rate: float, severity: Severity) -> Finding:
    source, alarms = rows["source"][0], int(rows["flows"].sum())
    judged = int(rows.unique("window")["judged"].sum())
    named = rows.group_by(label=pl.when("novel").then(pl.lit("no known class")).otherwise("label")).agg(_FLOWS.sum())
    classes = dict(named.sort("flows", "label", descending=[True, False]).rows())
    likeness = listed([f"{label} ({count:,})" for label, count in classes.items()], len(classes))
    return finding(
        rows.group_by(ACTIVITY_KEYS).agg(MEASURES),
        kind="anomaly",
        severity=severity,
        family="model",
        anchor=source,
        summary=f"The {name} model raised an alarm on {alarms:,} of {counted(judged, 'flow')} from {source}, "
        f"where normal traffic raises {percent(rate)}; they resemble {likeness}.",
        could_be="ordinary traffic of a kind that the model was not trained or calibrated on",
        evidence={
            "alarms": alarms,
            "flows_judged": judged,
            "false_alarm_rate": rate,
            "least_p_normal": rows["p_normal"].min(),
            "classes": classes,
            "targets": commonest(rows["target"].drop_nulls()),
        },
    )


def alarm_detector(model: Model, rate: float) -> Detector:
    return Detector("what the model finds strange", (ALARMS,), partial(_findings, model.name, rate))
