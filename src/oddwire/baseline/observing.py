"""Turns a scene into one row for each home host and hour, and the habits that each host showed."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from oddwire.baseline.measures import HABITS, MEASURES, PEER, Measure
from oddwire.baseline.summaries import CONVERSATIONS, NAMINGS
from oddwire.detectors.contract import Scene
from oddwire.records.activity import activity_of
from oddwire.records.incidents import ACTIVITY_KEYS, Finding
from oddwire.records.networks import NO_SINGLE_HOST, Networks, as_numbers
from oddwire.records.tables import TIME

UNIT = ("host", "window")
HABIT = ("host", "kind", "value")
HOURS_A_DAY = 24
SPAN = (pl.min("first_seen"), pl.max("last_start"))


@dataclass(frozen=True)
class Observations:
    hours: pl.DataFrame
    """`UNIT`, the measures, and the `SPAN` in which its flows began, for each hour in which a host was active."""
    habits: pl.DataFrame
    """`HABIT`, with the `first` and `last` hour in which it showed, for each day."""

    @classmethod
    def merged(cls, parts: Sequence["Observations"]) -> "Observations":
        """The pieces of an hour add up. What was seen twice counts once, as its fuller account."""
        hours = pl.concat(part.hours for part in parts)
        repeated = pl.len().over(UNIT) > 1
        follows = pl.col("first_seen") > pl.col("last_start").cum_max().shift()
        pieces = hours.filter(repeated).sort("first_seen").with_columns(piece=follows.cum_sum().over(UNIT).fill_null(0))
        totals = (pl.max(name) if measure.of == "peer" else pl.sum(name) for name, measure in MEASURES.items())
        joined = pieces.group_by(*UNIT, "piece").agg(pl.max(*MEASURES), *SPAN).group_by(UNIT).agg(*totals, *SPAN)
        return cls(pl.concat([hours.filter(~repeated), joined]).sort(UNIT), pl.concat(part.habits for part in parts))


def observed_days(hours: pl.DataFrame) -> float:
    """Count the hours that had any traffic, not the span."""
    return hours["window"].n_unique() / HOURS_A_DAY


def acting_hours(findings: Sequence[Finding]) -> pl.DataFrame:
    """Give the `UNIT`s in which each `finding`'s sources acted. An anomaly is its host's, on whichever side."""
    if not findings:
        return pl.DataFrame(schema={"finding": pl.UInt32, "host": pl.String, "window": TIME})
    own = pl.Series([finding.anchor if finding.kind == "anomaly" else None for finding in findings], dtype=pl.String)
    host = pl.coalesce(pl.lit(own).gather("finding"), "source")
    return activity_of(findings).select("finding", host=host, window="window").unique()


def conversations(scene: Scene, findings: Iterable[Finding], learnt: Collection[str] = ()) -> pl.DataFrame:
    """Give each conversation once for each of its home ends, leaving out the traffic of alerts.

    The hosts that were `learnt` are at home, even if this input is too small to show it.
    """
    rows = scene[CONVERSATIONS].with_columns(surplus=(pl.col("sent") - pl.col("received")).clip(0))
    if named := [finding for finding in findings if finding.severity.is_alert]:
        activity = activity_of(named).select(ACTIVITY_KEYS).cast(rows.select(ACTIVITY_KEYS).schema)
        rows = rows.join(activity, on=ACTIVITY_KEYS, how="anti", nulls_equal=True)
    places = _places(pl.concat([rows["source"], rows["target"]]).unique(), scene.home, learnt)
    at_home = places.filter("inside")["peer"].implode()
    sides = [
        rows.lazy().filter(pl.col(own).is_in(at_home)).with_columns(host=own, peer=other, opened=own == "source")
        for own, other in (("source", "target"), ("target", "source"))
    ]
    return pl.concat(sides).join(places.lazy(), on="peer").collect()


def observe(scene: Scene, talk: pl.DataFrame, *, daily: bool = True) -> Observations:
    """`talk` is from `conversations`. A host that is only knocked at is not active. Scans need no `daily` habits."""
    rows = talk.lazy().with_columns(unit=pl.struct(UNIT).hash())
    rows = rows.with_columns(meeting=pl.struct("unit", "peer_number").hash())
    rows = rows.with_columns(**{name: _share(measure) for name, measure in MEASURES.items()})
    totals = rows.group_by("unit").agg(pl.first(*UNIT), pl.sum(*MEASURES), *SPAN).sort("unit").drop("unit").collect()
    hours = totals.filter(pl.col("connections") + pl.col("clients") > 0).cast(dict.fromkeys(MEASURES, pl.Float64))
    shown = [
        _spans(talk.lazy().filter(habit.rows), kind, habit.value, daily)
        for kind, habit in HABITS.items()
        if habit.value is not None
    ]
    shown += [
        _spans(scene[naming].lazy().join(hours.lazy(), on=UNIT, how="semi"), kind, pl.col("value"), daily)
        for naming, kind in NAMINGS.items()
        if naming in scene
    ]
    return Observations(hours, pl.concat(shown).collect())


def _share(measure: Measure) -> pl.Expr:
    """What a conversation adds to its hour. Plain sums are several times faster than counting within each hour."""
    if measure.of == "peer":
        return (pl.col("meeting") * measure.rows).is_first_distinct() & measure.rows
    return pl.col(measure.of) * measure.rows


def _spans(rows: pl.LazyFrame, kind: str, value: pl.Expr, daily: bool) -> pl.LazyFrame:
    """Grouping comes first, so that few values are spelt out."""
    day = [pl.col("window").dt.date().alias("day")] if daily else []
    spans = rows.group_by("host", *{*value.meta.root_names()}, *day).agg(first=pl.min("window"), last=pl.max("window"))
    return spans.select("host", pl.lit(kind).alias("kind"), value.alias("value"), "first", "last")


def _places(addresses: pl.Series, home: Networks, learnt: Collection[str]) -> pl.DataFrame:
    """Say which addresses are inside, and name each one's /24 or /32. Those that are no single host are left out."""
    number = pl.col("number")
    places = pl.DataFrame({"peer": addresses, "number": as_numbers(addresses)}).filter(~NO_SINGLE_HOST.contain(number))
    network = PEER.str.replace(r"^([^:]*)(:[^:]+)?:.*", "${1}${2}::/32").str.replace(r"\.\d+$", ".0/24")
    inside = home.contain(number) | PEER.is_in([*learnt])
    return places.select(PEER, inside=inside, network=network).with_row_index("peer_number")
