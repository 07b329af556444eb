"""Explains a host's strange hours as an `anomaly` finding."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from oddwire.baseline.likeness import LEAD
from oddwire.baseline.measures import FEATURES, HABITS, MEASURES, VOLUMES
from oddwire.baseline.observing import HABIT, UNIT
from oddwire.baseline.scoring import COLUMNS
from oddwire.detectors.episodes import commonest, each_episode, finding
from oddwire.records.incidents import Finding, Picture
from oddwire.records.severity import Severity
from oddwire.records.wording import in_bytes, listed

FAMILY = "anomaly"
UPLOADS = {"upload_bytes", "one_way_bytes"}  # one of them tells both
WORTH_A_MENTION = 0.5  # of the leading feature's excess


def explain(hours: pl.DataFrame, talk: pl.DataFrame, new: pl.DataFrame, timeline: pl.DataFrame) -> Iterator[Finding]:
    """`hours` are the strange ones, judged. `timeline` has all hours, for the picture."""
    talk, new = (rows.join(hours, on=UNIT, how="semi") for rows in (talk, new))
    talks, news, timelines = (
        rows.join(hours, on="host", how="semi").partition_by("host", as_dict=True) for rows in (talk, new, timeline)
    )
    for episode in each_episode(hours, "host"):
        host, during = (episode["host"][0],), pl.col("window").is_in(episode["window"].implode())
        yield _explain(episode, talks[host].filter(during), news.get(host, new.clear()).filter(during), timelines[host])


def _explain(hours: pl.DataFrame, talk: pl.DataFrame, new: pl.DataFrame, timeline: pl.DataFrame) -> Finding:
    peak = hours.sort("score", "window").row(-1, named=True)
    excess, usual = (dict(zip(FEATURES, peak[name], strict=True)) for name in ("excess", "usual"))
    lead, *others = sorted(excess, key=excess.__getitem__, reverse=True)
    second = next(name for name in others if not {lead, name} <= UPLOADS)
    named = [lead, second] if excess[second] >= WORTH_A_MENTION * excess[lead] and peak[second] else [lead]
    new = new.filter(window=peak["window"], kind=lead) if lead in HABITS else new.clear()
    values = commonest(new["value"])
    deeds = [_deed(name, peak[name], values if name == lead else ()) for name in named]
    whose = "in its like hours it" if peak["has_past"] else f"it is new here; in like hours one of the {peak['group']}"
    near = (pl.col("window") - peak["window"]).abs()
    shown = timeline.sort(near, "window").head(168).sort("window")
    return finding(
        _behind(lead, talk, new["value"]),
        kind="anomaly",
        severity=Severity.MEDIUM if peak["p_value"] <= peak["rate"] else Severity.LOW,
        family=FAMILY,
        anchor=peak["host"],
        summary=f"Within an hour, {peak['host']} {' and '.join(deeds)}.",
        usual=f"{whose} {_deed(lead, usual[lead], ())}",
        could_be="new software, or a job that runs seldom",
        strength=peak["score"],
        p_value=peak["p_value"],
        extrapolated=peak["extrapolated"],
        domains=tuple(values) if lead == "domains" else (),
        evidence={
            LEAD: lead,
            "hour": peak["window"],
            "strange_hours": len(hours),
            "group": peak["group"],
            "new": values,
            "observed": {name: peak[name] for name in COLUMNS if peak[name]},
            "usual": {name: round(usual[name], 1) for name in named},
        },
        picture=Picture("hour", lead.replace("_", " "), shown["window"].to_list(), shown[lead].to_list(), bars=True),
    )


def _deed(name: str, amount: float, values: Sequence[str]) -> str:
    if name in MEASURES:
        return MEASURES[name].phrase.format(in_bytes(int(amount)) if name in VOLUMES else f"{amount:,.0f}")
    what = (
        listed(values, int(amount), 3)
        if values
        else f"{f'{amount:,.0f}' if amount >= 0.5 else 'no'} {name.replace('_', ' ')}"
    )
    return HABITS[name].phrase.format(what)


def _behind(lead: str, talk: pl.DataFrame, new: pl.Series) -> pl.DataFrame:
    """Pick the conversations that make up a feature."""
    rows = talk.filter(FEATURES[lead].rows)
    if lead in HABITS and (value := HABITS[lead].value) is not None:
        rows = rows.filter(value.is_in(new.implode()))
    elif lead in VOLUMES:
        amount = pl.col(MEASURES[lead].of)
        rows = rows.filter(amount >= amount.max() / 10)
    return rows if len(rows) else talk


def _own(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.family == FAMILY]


def habits_behind(findings: Iterable[Finding]) -> pl.DataFrame:
    """The new habits that some anomalies were about."""
    rows = [(one.anchor, one.evidence[LEAD], value) for one in _own(findings) for value in one.evidence["new"]]
    return pl.DataFrame(rows, dict.fromkeys(HABIT, pl.String), orient="row")


def hour_behind(anomaly: Finding) -> pl.DataFrame:
    """The strangest hour of a stored anomaly, as the scorer takes it."""
    evidence = anomaly.evidence
    row: dict[str, Any] = dict.fromkeys(COLUMNS, 0) | evidence["observed"]
    row |= {"host": anomaly.anchor, "group": evidence["group"], "window": evidence["hour"]}
    return pl.DataFrame([row]).with_columns(pl.col("window").str.to_datetime(time_zone="UTC"))
