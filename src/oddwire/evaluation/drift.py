"""Watches a table for the row from which its normal rows are stranger than the model's calibration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.conformal.martingales import ON_A_FEW, ON_ALL, OnlineRanks, RestartedMixture, likeliest_step
from oddwire.conformal.ranks import finest_rate, p_values
from oddwire.evaluation.moves import are_sorted, come_in_runs, moved
from oddwire.models.model import Model
from oddwire.records.changes import TableChange

ROWS_BETWEEN_FALSE_REPORTS = 1e9
LEVELS = 16
ROWS_AT_ONCE = 8192  # so that the work stays in the processor's cache
SAMPLE, OPENING = 10_000, 1000
BLATANT = 0.001  # as a p-value
LATELY, AMID_ATTACKS = 200, 20  # of the last so many rows, so many fit a known attack


def _levels(p_normal: Floats) -> Integers:
    """They are finest among the strange, where the alarms are."""
    return np.asarray(LEVELS * (1 - np.cbrt(p_normal)), np.intp)


class _Test:
    """The calibration rows open the stream, so a table that differs from its first row on is noticed too."""

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self._ranks = OnlineRanks(LEVELS, rng, _levels(p_values(model.calibration[0], model.calibration[0])))
        self._mixture = RestartedMixture((*ON_ALL, *ON_A_FEW))

    def first_report(self, p_normal: Floats, numbers: Integers) -> tuple[int, int] | None:
        """Go on with these rows. Return the numbers of those at which a change began and was noticed."""
        for start in range(0, len(numbers), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            capital = self._mixture.capital(self._ranks.p_values(_levels(p_normal[part])), numbers[part])
            if len(places := np.flatnonzero(capital >= ROWS_BETWEEN_FALSE_REPORTS)):
                return self._mixture.began(places[0]), int(numbers[part][places[0]])
        return None


class _Sample(NamedTuple):
    lots: Floats
    numbers: Integers
    p_normal: Floats
    values: Floats

    def only(self, rows: Flags | Integers) -> "_Sample":
        return _Sample._make(column[rows] for column in self)

    def joined(self, other: "_Sample") -> "_Sample":
        return _Sample._make(map(np.concatenate, zip(self, other, strict=True)))


class TableWatch:
    def __init__(self, model: Model, seed: int = 0) -> None:
        self._model, (self._coins, self._lots) = model, np.random.default_rng(seed).spawn(2)
        self._test, self._labelled, self._last = _Test(model, self._coins), True, 0
        self._report: tuple[int, int] | None = None
        self._attacks = np.zeros(LATELY, bool)
        none = _Sample(np.empty(0), np.empty(0, int), np.empty(0), model.exemplars[:0])
        # The first rows, the first of the change, and random ones in the order of their lots.
        self._opening = self._changed = self._sample = none

    def add(self, rows: pl.DataFrame, judged: pl.DataFrame, numbers: Integers, classes: pl.Series | None) -> None:
        """Take the next rows, with their predictions, their numbers and, if they have labels, their classes."""
        self.add_encoded(lambda places: self._model.encoding.encode(rows[places]).values, judged, numbers, classes)

    def add_encoded(
        self,
        values_at: Callable[[Integers], Floats],
        judged: pl.DataFrame,
        numbers: Integers,
        classes: pl.Series | None,
    ) -> None:
        if not self._model.has_normal:
            return
        self._labelled &= classes is not None
        normal = self._presumed(judged) if classes is None else classes.eq_missing(self._model.classes[0]).to_numpy()
        if not len(places := np.flatnonzero(normal)):
            return
        numbers, p_normal = numbers[places], judged["p_normal"].to_numpy()[places]
        self._last, lots = int(numbers[-1]), self._lots.random(len(places))
        self._report = self._report or self._test.first_report(p_normal, numbers)

        def taken(at: Integers) -> _Sample:
            return _Sample(lots[at], numbers[at], p_normal[at], values_at(places[at]))

        if room := OPENING - len(self._opening.lots):
            self._opening = self._opening.joined(taken(np.arange(len(places))[:room]))
        if self._report and (room := SAMPLE - len(self._changed.lots)):
            self._changed = self._changed.joined(taken(np.flatnonzero(numbers >= self._report[0])[:room]))
        drawn = np.flatnonzero(lots < (self._sample.lots[-1] if len(self._sample.lots) == SAMPLE else 1))
        both = self._sample.joined(taken(drawn[np.argsort(lots[drawn])[:SAMPLE]]))
        self._sample = both.only(np.argsort(both.lots, kind="stable")[:SAMPLE])

    def change(self) -> TableChange | None:
        encoding, usual, kept = self._model.encoding, self._model.exemplars, self._sample.joined(self._changed)
        kept = kept.only(np.unique(kept.numbers, return_index=True)[1])
        ordered = come_in_runs(encoding, self._opening.values, usual) or are_sorted(encoding, kept.values)
        ordered |= self._model.of_samples  # which come in the order of their names
        if not (report := self._shuffled_report() if ordered else self._report):
            return None
        is_after = kept.numbers >= report[0]
        moves = moved(encoding, max(kept.values[~is_after], usual, key=len), kept.values[is_after])
        return TableChange(began=report[0], noticed=report[1], moved=moves, labelled=self._labelled)

    def _presumed(self, judged: pl.DataFrame) -> Flags:
        """Leave out the blatant alarms that fit a known attack, and amid many known attacks all alarms."""
        alarm, novel = judged["alarm"].to_numpy(), judged["novel"].to_numpy()
        attacks = np.concatenate([self._attacks, alarm & ~novel])
        self._attacks, so_far = attacks[-LATELY:], attacks.cumsum()
        doubtful = novel | (judged["p_normal"].to_numpy() > max(BLATANT, finest_rate(len(self._model.calibration[0]))))
        return np.asarray(~alarm | doubtful & (so_far[LATELY:] - so_far[:-LATELY] < AMID_ATTACKS))

    def _shuffled_report(self) -> tuple[int, int] | None:
        """Order alone would set the test off, so ask whether the table differs as a whole, and only then from where."""
        sample = self._sample
        if not _Test(self._model, self._coins).first_report(sample.p_normal, sample.numbers):
            return None
        sample = sample.only(np.argsort(sample.numbers))
        return int(sample.numbers[likeliest_step(-np.log(sample.p_normal) - 1)]), self._last
