"""Discords: the half day of a host's traffic that is farthest from its nearest match, as words of SAX."""

from datetime import timedelta
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from oddwire.baseline.anomalies import deed
from oddwire.baseline.courses.course import Course
from oddwire.baseline.courses.tracks import Departure, Numbers, Track
from oddwire.baseline.observing import HOURS_A_DAY
from oddwire.conformal.arrays import Floats
from oddwire.records.incidents import Picture

TRIFLES = {"connections": 1, "upload_bytes": 5e3}
LETTERS, HOURS_A_LETTER, ALPHABET = 6, 2, 16
LEAST_SPREAD = 0.7  # of the logarithm: a doubling, or a steady host's noise would fill the alphabet
SHIFTS = np.array([-1, 0, 1])  # hours by which a match may be early or late
SHOWN = timedelta(days=3)

STRETCH = np.arange(1 - LETTERS * HOURS_A_LETTER, 1)
AROUND_A_DAY = np.arange(STRETCH[0] + SHIFTS[0], HOURS_A_DAY + SHIFTS[-1])
BREAKPOINTS = np.array([NormalDist().inv_cdf(number / ALPHABET) for number in range(1, ALPHABET)], np.float32)
# The least by which a value under one letter exceeds a value under another, squared, over the letter's hours.
RISES = HOURS_A_LETTER * (np.r_[-np.inf, BREAKPOINTS][:, None] - np.r_[BREAKPOINTS, np.inf]).clip(0) ** 2


def _levels(amounts: Floats) -> Floats:
    return np.log1p(amounts / np.array([*TRIFLES.values()], np.float32))


def departure(track: Track, past: Track, _: Track) -> Departure:
    """Each hour ends a stretch, which is matched with those that end at about that time on other days."""
    days = np.unique(past.days)
    levels = _levels(past.during(days[:, None] * HOURS_A_DAY + np.arange(HOURS_A_DAY)))
    mean, spread = levels.mean((0, 1)), levels.std((0, 1)).clip(LEAST_SPREAD)

    def letters(amounts: Floats) -> Numbers:
        """Give the letter that starts at each hour."""
        pieces = sliding_window_view(_levels(amounts), HOURS_A_LETTER, axis=1).mean(-1)
        return np.asarray(np.searchsorted(BREAKPOINTS, (pieces - mean) / spread))

    midnights = np.union1d(days, days + 1) * HOURS_A_DAY  # a stretch may end on the day after its own
    own, others = track.during(track.hours[:, None] + STRETCH), past.during(midnights[:, None] + AROUND_A_DAY)
    day, shift = (part.ravel() for part in np.meshgrid(np.arange(len(midnights)), SHIFTS))
    clock = track.hours[:, None] % HOURS_A_DAY + shift  # by hour and match
    places = (clock - AROUND_A_DAY[0])[..., None] + STRETCH
    words = letters(others)[day[:, None], places[..., ::HOURS_A_LETTER]]
    rises = RISES[letters(own)[:, None, ::HOURS_A_LETTER], words]  # by hour, match, letter and measure
    squares = rises.sum(2)
    squares[abs(midnights[day] + clock - track.hours[:, None]) < len(STRETCH)] = np.inf  # an overlap is no match
    rows, lead = np.arange(len(own)), squares.min(1).argmax(1)
    match = squares[rows, :, lead].argmin(1)
    odd = (rises[rows, match, :, lead].cumsum(1) > 0).repeat(HOURS_A_LETTER, axis=1)
    matched = others[day[match, None], places[rows, match], lead[:, None]]
    amount, usual = ((odd * stretch).sum(1) for stretch in (own[rows, :, lead], matched))
    return Departure(np.sqrt(squares[rows, match, lead]), lead, odd.sum(1) - 1, amount, usual)


def _tell(peak: dict[str, Any], timeline: pl.DataFrame) -> tuple[str, str, Picture]:
    lead = peak["lead"]
    shown = timeline.filter(pl.col("window").is_between(peak["window"] - SHOWN, peak["window"] + SHOWN / 3))
    return (
        f"In the {peak['earlier'] + 1:.0f} hours from {peak['since']:%H:%M} UTC, {peak['host']} "
        f"{deed(lead, peak['amount'])}, in a rhythm unlike that of {peak['days']} other days.",
        f"in those hours of the nearest day it {deed(lead, peak['usual'])}",
        Picture("hour", lead.replace("_", " "), shown["window"].to_list(), shown[lead].to_list(), bars=True),
    )


COURSE = Course(
    kind="odd_rhythm",
    measures=(*TRIFLES,),
    departure=departure,
    scale=6,
    far=4.5,
    tell=_tell,
    could_be="a machine that was left on, a night shift or a new scheduled job",
)
DETECTOR = COURSE.detector
