"""Runs a martingale on each feature's rise and fall, and reports what is lasting, large and not one host's doing."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.conformal.martingales import OnlineRanks, RestartedMixture, likeliest_step
from oddwire.drift.pulse import FEATURES, Pulse, growth
from oddwire.drift.rhythm import DAY, WEEK, Weeks, whitened
from oddwire.records.changes import Change

HOURS_BETWEEN_FALSE_REPORTS = 365 * DAY
SHORTEST = 2 * DAY  # observed hours; one holiday is no change
LEAST_FACTOR = 1.2
FASTEST_GRADUAL, PLAIN_JUMP = 1.4, 1.7  # from one week to the next
LONGEST_AGO = 8 * WEEK  # a baseline remembers no more
LEVELS, LEVELS_AN_E_FOLD, NEXT_TO_NOTHING = 64, 4, 0.01


def resumes_at(last: Change | None) -> float:
    """After a report the test starts afresh, from the first hour that is surely of the new kind."""
    return (last.began if last.abrupt else last.noticed).timestamp() if last else -np.inf


def changes_in(pulse: Pulse, timezone: str, seed: int, fresh: float = -np.inf) -> Iterator[Change]:
    """The days before the `fresh` hour have been looked at already."""
    while len(pulse.hours) > SHORTEST and (change := _first_change(Weeks(pulse, timezone), seed, fresh)):
        yield change
        pulse = pulse.since(resumes_at(change))


def continues(change: Change, last: Change | None) -> bool:
    """A steady trend sets the test off again and again, and is still one change."""
    if not last or change.abrupt or last.abrupt or change.began - last.noticed > timedelta(hours=LONGEST_AGO):
        return False
    return any((factor - 1) * (last.moved.get(name, 1) - 1) > 0 for name, factor in change.moved.items())


def online_p_values(surprises: Floats, seed: int) -> Floats:
    """A row for each feature. They are small for a rise."""
    news = whitened(surprises).T
    levels = np.rint(LEVELS_AN_E_FOLD * np.arcsinh(news / NEXT_TO_NOTHING) + LEVELS / 2).clip(0, LEVELS - 1)
    coins = np.random.default_rng(seed).spawn(len(levels))
    return np.array(
        [OnlineRanks(LEVELS, rng).p_values(row) for row, rng in zip(levels.astype(int), coins, strict=True)]
    )


def _first_change(weeks: Weeks, seed: int, fresh: float) -> Change | None:
    places, surprises = weeks.surprises()
    if len(places) < SHORTEST:
        return None
    p, surprises = online_p_values(surprises, seed), np.hstack([surprises, -surprises])
    mixtures = [RestartedMixture() for _ in range(2 * len(p))]
    capital = np.array([one.capital(row, places) for one, row in zip(mixtures, [*p, *1 - p], strict=True)])
    # Looking only at the end of a day makes the answer the same however the days were cut into scans.
    ends_day = np.append(np.diff(places // DAY) > 0, places[-1] % DAY == DAY - 1)
    looked_at = weeks.places[np.searchsorted(weeks.hours, fresh) - 1] if fresh > weeks.hours[0] else 0
    rich = capital.mean(axis=0) >= HOURS_BETWEEN_FALSE_REPORTS
    for now in np.flatnonzero(rich & ends_day & (places >= looked_at)).tolist():
        streams = np.flatnonzero(capital[:, now] >= HOURS_BETWEEN_FALSE_REPORTS)
        earliest = max(min(mixtures[stream].began(now) for stream in streams) - DAY, places[now] - LONGEST_AGO)
        start, suspect = int(np.searchsorted(places, earliest)), surprises[: now + 1, streams]
        start += likeliest_step(suspect[start:] / (NEXT_TO_NOTHING + np.abs(suspect).mean(axis=0)))
        if change := _confirmed(weeks, places[start : now + 1], streams % len(FEATURES)):
            return change
    return None


def _confirmed(weeks: Weeks, places: Integers, suspects: Integers) -> Change | None:
    if len(places) < SHORTEST:
        return None
    first, last = places[0], places[-1]

    def factors(start: int, end: int, latest_weeks: int | None = None) -> Floats:
        hours = weeks.compared(start, end, first, latest_weeks)
        return growth(*hours) if hours else np.ones(len(FEATURES))

    overall, lately = factors(first, last), factors(places[-DAY], last)
    moved = (np.minimum(overall, lately) >= LEAST_FACTOR) | (np.maximum(overall, lately) <= 1 / LEAST_FACTOR)
    if not moved[suspects].any():
        return None
    jump = np.exp(abs(np.log(factors(first, min(last, first + WEEK - 1), 1)[moved])).max())
    if jump < PLAIN_JUMP and last - first < WEEK - DAY:
        return None  # a few busy days look the same
    began, ended = weeks.hours[np.searchsorted(weeks.places, [first, last])].tolist()
    return Change(
        began=datetime.fromtimestamp(began, UTC),
        noticed=datetime.fromtimestamp(ended, UTC) + timedelta(hours=1),
        moved={FEATURES[at]: round(float(overall[at]), 3) for at in np.argsort(-abs(np.log(overall))) if moved[at]},
        abrupt=bool(jump > FASTEST_GRADUAL),
    )
