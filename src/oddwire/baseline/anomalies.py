"""Explains a host's strange hours as an `anomaly` finding."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from oddwire.baseline.likeness import LEAD
from oddwire.baseline.measures import FEATURES, HABITS, MEASURES, VOLUMES
from oddwire.baseline.observing import HABIT, UNIT
from oddwire.baseline.scoring import COLUMNS
from oddwire.detectors.episodes import SAMPLE_SIZE, finding, with_episodes
from oddwire.records.incidents import Finding, Picture
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, in_bytes, listed

FAMILY = "anomaly"
UPLOADS = {"upload_bytes", "one_way_bytes"}  # one of them tells both
NAMING_FEATURES = (LEAD, "unusual", "observed", "usual")  # in the evidence
HOURS_SHOWN = 120
WORTH_A_MENTION, NOTICEABLE = 0.5, 0.25  # of the leading feature's excess


def explain(hours: pl.DataFrame, talk: pl.DataFrame, new: pl.DataFrame, timeline: pl.DataFrame) -> Iterator[Finding]:
    """`hours` are the strange ones, judged. `timeline` has all hours, for the picture."""
    if hours.is_empty():
        return
    numbered = with_episodes(hours.select(UNIT), ["host"], pl.col("window").is_not_null())
    talks = talk.join(numbered, on=UNIT).partition_by("episode", as_dict=True)
    news = new.join(hours, on=UNIT, how="semi").rows_by_key([*UNIT, "kind"], named=True)
    timeline = timeline.select(*UNIT, *FEATURES).join(hours, on="host", how="semi")
    timelines = timeline.sort("window").partition_by("host", as_dict=True)
    episodes = hours.join(numbered, on=UNIT).with_columns(strange_hours=pl.len().over("episode"))
    # All that stands out in any hour is named, so that a benign verdict on one thing covers no other.
    excess = pl.col("excess").arr
    episodes = episodes.with_columns(
        (excess.get(number) >= NOTICEABLE * excess.max()).any().over("episode").alias(f"unusual {name}")
        for number, name in enumerate(FEATURES)
    )
    peaks = episodes.sort("score", *UNIT, descending=True).unique("episode", keep="first", maintain_order=True)
    for peak in peaks.iter_rows(named=True):
        yield _explain(peak, talks[peak["episode"],], news, timelines[peak["host"],])


def _explain(peak: dict[str, Any], talk: pl.DataFrame, news: Mapping[Any, Any], timeline: pl.DataFrame) -> Finding:
    excess, usual = (dict(zip(FEATURES, peak[name], strict=True)) for name in ("excess", "usual"))
    lead, *others = sorted(excess, key=excess.__getitem__, reverse=True)
    second = next(name for name in others if not {lead, name} <= UPLOADS)
    named = [lead, second] if excess[second] >= WORTH_A_MENTION * excess[lead] and peak[second] else [lead]
    new = {name: sorted(one["value"] for one in news.get((peak["host"], peak["window"], name), ())) for name in named}
    values = new[lead][:SAMPLE_SIZE]
    deeds = [deed(name, peak[name], new[name][:SAMPLE_SIZE]) for name in named]
    whose = "in its like hours it" if peak["has_past"] else f"it is new here; in like hours one of the {peak['group']}"
    shown = timeline.slice(max(timeline["window"].search_sorted(peak["window"]) - HOURS_SHOWN // 2, 0), HOURS_SHOWN)
    return finding(
        behind(lead, talk, new[lead]),
        kind="anomaly",
        severity=Severity.MEDIUM if peak["p_value"] <= peak["rate"] else Severity.LOW,
        family=FAMILY,
        anchor=peak["host"],
        summary=f"Within an hour, {peak['host']} {' and '.join(deeds)}.",
        usual=f"{whose} {deed(lead, usual[lead], ())}",
        could_be="new software, or a job that runs seldom",
        strength=peak["score"],
        p_value=peak["p_value"],
        extrapolated=peak["extrapolated"],
        domains=tuple(values) if lead == "domains" else (),
        evidence={
            LEAD: lead,
            "hour": peak["window"],
            "strange_hours": peak["strange_hours"],
            "unusual": [name for name in FEATURES if peak[f"unusual {name}"]],
            "group": peak["group"],
            "new": values,
            "observed": {name: peak[name] for name in COLUMNS if peak[name]},
            "usual": {name: round(usual[name], 1) for name in named},
        },
        picture=Picture("hour", lead.replace("_", " "), shown["window"].to_list(), shown[lead].to_list(), bars=True),
    )


def deed(name: str, amount: float, values: Sequence[str] = ()) -> str:
    if name in MEASURES:
        return MEASURES[name].phrase.format(in_bytes(int(amount)) if name in VOLUMES else f"{amount:,.0f}")
    habit = HABITS[name]
    if values:
        return habit.phrase.format(listed(values, int(amount), 3))
    return habit.phrase.format(counted(round(amount), habit.noun) if round(amount) else f"no {habit.noun}")


def behind(lead: str, talk: pl.DataFrame, new: list[str]) -> pl.DataFrame:
    """Pick the conversations that make up a feature."""
    rows = talk.filter(FEATURES[lead].rows)
    if lead in HABITS and (value := HABITS[lead].value) is not None:
        rows = rows.filter(value.is_in(new))
    elif lead in VOLUMES:
        amount = pl.col(MEASURES[lead].of)
        rows = rows.filter(amount >= amount.max() / 10)
    return rows if len(rows) else talk


def is_own(finding: Finding) -> bool:
    return finding.family == FAMILY and finding.kind == "anomaly"


def habits_behind(findings: Iterable[Finding]) -> pl.DataFrame:
    """The new habits that some anomalies were about."""
    rows = [
        (one.anchor, one.evidence[LEAD], value) for one in filter(is_own, findings) for value in one.evidence["new"]
    ]
    return pl.DataFrame(rows, dict.fromkeys(HABIT, pl.String), orient="row")


def hour_behind(anomaly: Finding) -> pl.DataFrame:
    """The strangest hour of a stored anomaly, as the scorer takes it."""
    evidence = anomaly.evidence
    row: dict[str, Any] = dict.fromkeys(COLUMNS, 0) | evidence["observed"]
    row |= {"host": anomaly.anchor, "group": evidence["group"], "window": evidence["hour"]}
    return pl.DataFrame([row]).with_columns(pl.col("window").str.to_datetime(time_zone="UTC"))
