"""Home hosts that again and again call out at the same moments, with no clock or common cause to explain it."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl

from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.control.calls import CALLS
from oddwire.detectors.episodes import commonest, time_taken
from oddwire.detectors.together import spectrum
from oddwire.detectors.together.groups import ROUTE, WHEN, Group, finding_of, merged, rhythm_of, watched
from oddwire.detectors.together.spectrum import CORE, Matrix, Positions
from oddwire.records.incidents import Finding
from oddwire.records.networks import NO_SINGLE_HOST
from oddwire.records.wording import counted, listed

SLOTS = (10, 60, 300)  # seconds
FEWEST_MOMENTS = 6  # a day; an update or an outage has one or two
SHORTEST = timedelta(hours=2)  # longer than a meeting or a lesson
POPULAR = 1 / 3  # of the hosts; what so many call is the network's own business
MOST_CALLERS = 20_000
MOST_PLACES = 32  # with a matrix of their own, each day
TAKES_PART = 0.5  # above its rhythm, where 1 is a host that is otherwise silent
OVER_CHANCE = 3
QUARTER_HOUR, ON_THE_CLOCK = 900, 120  # seconds
TIMED = 0.7  # of the moments
COMMON_CAUSE = 0.3  # the rise in the members' ordinary calls

SOURCE, TARGET, SECOND = pl.col("source"), pl.col("target"), pl.col("second")


def _moments(rest: Matrix) -> Positions:
    return np.flatnonzero(rest.mean(axis=0) >= TAKES_PART)


def _starts(moments: Positions) -> Positions:
    return moments[np.diff(moments, prepend=-3) > 2]


def _follow_a_timer(starts: Positions, slot: int) -> bool:
    """Cron and calendars keep to the quarter hours, and timers that began together repeat their gaps."""
    gaps = np.diff(starts)
    alike = np.abs(gaps[:, None] - gaps) <= np.maximum(1, gaps / 50)
    return bool(max(np.mean(starts * slot % QUARTER_HOUR < ON_THE_CLOCK), alike.mean(axis=0).max()) >= TIMED)


def _by_chance(rest: Matrix) -> int:
    """Count the moments that remain when each member is shifted by a few slots of its own."""
    return len(_starts(_moments(np.array([np.roll(row, 2 * place) for place, row in enumerate(rest)]))))


def _groups_at(slot: int, hosts: pl.Series, rest: Matrix, calls: pl.DataFrame, usual: pl.DataFrame) -> Iterator[Group]:
    # Among a place's many users, a few always have timers that happen to agree.
    fewest = max(CORE, (calls["regulars"][0] or 0) / 2)
    for mode in spectrum.modes(rest):
        if len(_starts(moments := _moments(rest[mode.members]))) < FEWEST_MOMENTS:
            continue
        members = np.flatnonzero(rest[:, moments].mean(axis=1) >= 0.7 * TAKES_PART)
        starts = _starts(moments := _moments(rest[members]))
        needed = FEWEST_MOMENTS + OVER_CHANCE * _by_chance(rest[members])
        if len(members) < fewest or len(starts) < needed or np.ptp(starts) * slot < SHORTEST.total_seconds():
            continue
        # Hosts that come back from an outage call everything, and bots call only what they are told to.
        busy = spectrum.activity(hosts[members], usual, slot).mean(axis=0)
        rise = busy[moments].mean() - busy.take([moments - 3, moments + 3], mode="wrap").mean()
        if rise < COMMON_CAUSE and not _follow_a_timer(starts, slot):
            rows = calls.filter(SOURCE.is_in(hosts[members].implode()))
            if rows["place"][0] is None:  # among scattered calls, only those of the moments are the group's
                rows = rows.filter((SECOND // slot).is_in(moments.tolist()))
            yield Group(rows.with_columns(moments=len(starts)), mode, slot, min(mode.strength, len(starts) / needed))


def _groups_of_a_day(day: pl.DataFrame) -> Iterator[Group]:
    most = max(POPULAR * day["source"].n_unique(), 2 * CORE)
    day = day.with_columns(ordinary=pl.col("inside") | (SOURCE.n_unique().over(TARGET) > most))
    ordinary, calls = day.filter("ordinary"), day.filter(~pl.col("ordinary"), ~pl.col("prompted"))
    # A place that several hosts keep calling gets its own matrix, free of all else that they do.
    regulars = calls.group_by(TARGET, SOURCE).len().filter(pl.col("len") >= FEWEST_MOMENTS)
    places = regulars.group_by(TARGET).len("regulars").filter(pl.col("regulars") >= CORE)
    calls = calls.join(places.with_columns(place=TARGET.hash()), on="target", how="left")
    found: dict[int | None, list[Group]] = {}
    for slot in SLOTS:
        seen, common = watched(day["second"], slot), rhythm_of(ordinary["second"], slot)
        for rows in _promising(calls, slot):
            hosts = spectrum.busiest_hosts(rows)
            rest = spectrum.without_rhythm(spectrum.activity(hosts, rows, slot), seen, common)
            found.setdefault(rows["place"][0], []).extend(_groups_at(slot, hosts, rest, rows, ordinary))
    for groups in found.values():
        yield from (group for group in merged(groups, adding=False) if len(group.members) <= most)


def _promising(calls: pl.DataFrame, slot: int) -> list[pl.DataFrame]:
    """Pick the scattered calls, and those to the places where the most regulars often come at once."""
    place = pl.col("place")
    present = calls.select(place, "regulars", SOURCE.hash(), SECOND // slot).unique()
    crowds = present.group_by(place, SECOND).agg(pl.first("regulars"), crowd=pl.len())
    share = (pl.col("crowd") / pl.col("regulars")).fill_null(1)
    crowds = crowds.filter(pl.col("crowd") >= CORE * TAKES_PART, share >= TAKES_PART / 2)
    crowds = crowds.group_by(place).agg(pl.len(), share=share.top_k(FEWEST_MOMENTS).min())
    best = crowds.filter(pl.col("len") >= FEWEST_MOMENTS).sort(place.is_null(), "share", place, descending=True)
    chosen = calls.join(best.select(place).head(MOST_PLACES), on="place", how="semi", nulls_equal=True)
    return sorted(chosen.partition_by("place"), key=lambda rows: rows["place"][0] or 0)


def _explain(group: Group) -> Finding:
    rows, members = group.rows, sorted(group.members)
    moments = rows.group_by("day").agg(pl.max("moments"))["moments"].sum()
    places = rows["target"].n_unique()
    return finding_of(
        group,
        {"moments": moments, "targets": commonest(rows["target"])},
        family="botnet",
        summary=f"{counted(len(members), 'host')} ({listed(members, len(members))}) called "
        f"{rows['target'][0] if places == 1 else counted(places, 'outside address')} "
        f"together at {moments} irregular moments in {time_taken(rows)}.",
        technique="T1071",
        could_be="a team's chat or shared folder, which wakes all its members at once",
    )


def score(scene: Scene) -> Iterator[Finding]:
    calls = scene[CALLS].select(*ROUTE, "minute", "flows", "first_seen", "last_seen")
    if calls.is_empty() or calls.select(pl.max("first_seen") - pl.min("first_seen") < SHORTEST).item():
        return
    sources = calls.group_by(SOURCE).len().filter(scene.home.hold("source"))
    sources = sources.top_k(MOST_CALLERS, by=["len", "source"]).drop("len")
    if len(sources) < CORE:
        return
    targets = calls.select(TARGET.unique()).filter(~NO_SINGLE_HOST.hold("target"))
    # A server that is called, and then calls on, only follows its clients.
    called = calls.join(sources, left_on="target", right_on="source", how="semi")
    called = called.select("minute", source=TARGET, prompted=True).unique()
    calls = calls.join(sources, on="source", how="semi").join(called, on=["source", "minute"], how="left")
    calls = calls.join(targets.with_columns(inside=scene.home.hold("target")), on="target")
    days = calls.with_columns(pl.col("prompted").is_not_null(), **WHEN).sort("day").partition_by("day")
    yield from map(_explain, merged(group for day in days for group in _groups_of_a_day(day)))


DETECTOR = Detector("hosts that call out together", (CALLS,), score)
