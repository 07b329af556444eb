"""A host's day so far, as a path through its measures, and its directed Hausdorff distance to the nearest days.

This is the nonconformity measure of SHNN-CAD (Laxhammar and Falkman). It can only grow as the day goes on.
"""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from oddwire.baseline.anomalies import deed
from oddwire.baseline.courses.course import Course
from oddwire.baseline.courses.tracks import Departure, Numbers, Track, runs
from oddwire.baseline.measures import MEASURES
from oddwire.baseline.observing import HOURS_A_DAY
from oddwire.conformal.arrays import Floats
from oddwire.records.incidents import Picture

SPACE = {name: measure for name, measure in MEASURES.items() if name not in ("clients", "served_bytes")}
TRIFLES, WEIGHTS = np.array([(measure.trifle, measure.weight) for measure in SPACE.values()], np.float32).T
NEIGHBOURS = 2  # so that no single day vouches for a path
PLAINLY_NEAR = 1  # such a day is not sought among other hosts' days
SHOWN = timedelta(hours=24)


def _points(amounts: Floats) -> Floats:
    return np.asarray(WEIGHTS * np.log1p(amounts / TRIFLES))


def _gaps(points: Floats, others: Track) -> tuple[Floats, Numbers]:
    """Measure from each point to the nearest of each other day, and say where those days start. Only excess counts."""
    starts = np.flatnonzero(np.diff(others.days, prepend=-1) | np.diff(others.hosts, prepend=0))
    squares = np.zeros((len(points), len(others.hours)), np.float32)
    for own, other in zip(points.T, _points(others.amounts).T, strict=True):
        squares += np.maximum(own[:, None] - other, 0) ** 2
    return np.sqrt(np.minimum.reduceat(squares, starts, axis=1)), starts


def _to_nearest(hausdorff: Floats) -> Floats:
    return np.asarray(np.sort(hausdorff)[:, :NEIGHBOURS].mean(1))


def departure(track: Track, past: Track, everyone: Track) -> Departure:
    points = _points(track.amounts)
    gaps, starts = _gaps(points, past)
    gaps[track.days[:, None] == past.days[starts]] = np.inf
    distance, nearest = np.zeros(len(points)), np.zeros((len(points), NEIGHBOURS), int)
    for day in runs(track.days):
        hausdorff = np.maximum.accumulate(gaps[day])
        so_far, nearest[day] = _to_nearest(hausdorff), hausdorff.argsort()[:, :NEIGHBOURS]
        if so_far[-1] > PLAINLY_NEAR and len((peers := everyone.at(everyone.hosts != track.hosts[0])).hours):
            among_peers = _to_nearest(np.maximum.accumulate(_gaps(points[day], peers)[0]))
            so_far = (so_far + np.minimum(so_far, among_peers)) / 2
        distance[day] = so_far * (np.diff(so_far, prepend=0) > 0)
    # An hour is told by its greatest excess over its likest hour, on the near day that it left farthest behind.
    rows = np.arange(len(points))
    left = nearest[rows, gaps[rows[:, None], nearest].argmax(1), None]
    on_that_day = np.minimum(starts[left] + np.arange(HOURS_A_DAY), np.r_[starts[1:], len(past.hours)][left] - 1)
    excess = (points[:, None] - _points(past.amounts)[on_that_day]).clip(0)
    likest = (excess**2).sum(2).argmin(1)
    lead = excess[rows, likest].argmax(1)
    usual = past.amounts[on_that_day[rows, likest], lead]
    return Departure(distance, lead, np.zeros_like(lead), track.amounts[rows, lead], usual)


def _tell(peak: dict[str, Any], timeline: pl.DataFrame) -> tuple[str, str, Picture]:
    lead = peak["lead"]
    shown = timeline.filter(pl.col("window").is_between(peak["window"] - 3 * SHOWN, peak["window"] + SHOWN))
    shown = shown.filter(pl.col("distance") > 0)
    return (
        f"{peak['host']} left the path of its {peak['days']} other days, by a distance of {peak['distance']:.1f}, "
        f"when it {deed(lead, peak['amount'])} in the hour from {peak['window']:%H:%M} UTC.",
        f"in the likest hour of a near day it {deed(lead, peak['usual'])}",
        Picture("hour", "distance of the day so far", shown["window"].to_list(), shown["distance"].to_list()),
    )


COURSE = Course(
    kind="odd_path",
    measures=(*SPACE,),
    departure=departure,
    scale=6,
    far=4.5,
    tell=_tell,
    could_be="a new task, or several rare jobs that fell on one day",
)
DETECTOR = COURSE.detector
