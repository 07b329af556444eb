"""A calibrated model: a scorer, the ranks that give its scores meaning, and what it needs of a table."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from oddwire.conformal import classes as conformal
from oddwire.conformal import ranks
from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features.dataset import Intake, equal_rows
from oddwire.features.encoding import Encoding, Inputs
from oddwire.features.labels import ATTACK, Labelling
from oddwire.models.auditing import Suspects
from oddwire.models.contract import Scorer, Scores
from oddwire.models.samples.encoding import SampleEncoding

ROWS_AT_ONCE = 4096
PREDICTIONS = pl.Schema(
    {
        "alarm": pl.Boolean(),
        "p_normal": pl.Float64(),
        "label": pl.String(),
        "novel": pl.Boolean(),
        "credibility": pl.Float64(),
        "confidence": pl.Float64(),
        "prediction_set": pl.List(pl.String),
    }
)


def scored(scorer: Scorer, rows: Inputs) -> Scores:
    """Score on all cores. Single precision hides the rounding that depends on a row's place in its batch."""
    parts = [rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE)]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        strangeness, preference = zip(*pool.map(scorer.score, parts), strict=True)
    return Scores(np.concatenate(strangeness).astype(np.float32), np.concatenate(preference).astype(np.float32))


def fingerprints(rows: Inputs) -> Integers:
    """A hash of each row that, unlike a library's, is the same in every release."""
    hashes = np.zeros(len(rows), np.uint64)
    for bits in np.ascontiguousarray(rows.identity.T).view(np.uint32):
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ bits) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def new_among(rows: Inputs, known: Integers) -> Integers:
    """The first position of each distinct row whose fingerprint is not known."""
    prints, first = np.unique(fingerprints(rows), return_index=True)
    return first[~np.isin(prints, known)]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Model:
    name: str
    settings: Mapping[str, Any]
    labelling: Labelling
    classes: tuple[str, ...]
    """The normal one first."""
    seen_types: tuple[str, ...]
    encoding: Encoding
    scorer: Scorer
    calibration: tuple[Floats, ...]
    """Each class's sorted strangeness, of rows that the scorer was not fitted on."""
    asked_rate: float | None
    fitted_rows: tuple[int, ...]
    exemplars: Floats
    """Some normal rows, for explanations to compare with."""
    fitted_sample: Integers
    """The lowest fingerprints of the fitted normal rows. There are none if new rows may well equal those."""
    intake: Intake | None = None
    taught: Integers = field(default_factory=lambda: np.empty(0, np.uint64))
    """The fingerprints of the rows that were labelled on request."""
    suspects: Suspects | None = None
    """None unless its labels were audited."""

    def __repr__(self) -> str:
        return f"<Model {self.name}: {', '.join(self.classes)}; {ranks.percent(self.rate())} false alarms>"

    @property
    def of_samples(self) -> bool:
        return isinstance(self.encoding, SampleEncoding)

    @property
    def has_normal(self) -> bool:
        """A model of samples may know only families. Then all is an alarm, and the rate is that of false novelty."""
        return self.classes[0] == self.labelling.normal

    @property
    def resolving_rows(self) -> int:
        return len(self.calibration[0]) if self.has_normal else sum(map(len, self.calibration))

    def rate(self, asked: float | None = None) -> float:
        """The false-alarm rate to judge at. Only the default gives way to what the calibration can resolve."""
        if (asked := self.asked_rate if asked is None else asked) is None:
            return max(ranks.DEFAULT_RATE, ranks.finest_rate(self.resolving_rows))
        ranks.require_resolved(asked, self.resolving_rows)
        return asked

    def pooled_classes(self) -> list[str]:
        return [self.classes[number] for number in np.flatnonzero(conformal.too_small(self.calibration, self.rate()))]

    def predict(self, rows: pl.DataFrame, rate: float | None = None, threshold: float | None = None) -> pl.DataFrame:
        """Judge each row. A `threshold` on `p_normal` decides the alarms in place of the rate."""
        rate, columns = self.rate(rate), self.encoding.columns_in(rows)
        if not len(rows):
            return PREDICTIONS.to_frame()
        first, numbers = equal_rows(columns)
        return self._judged(scored(self.scorer, self.encoding.encode(columns[first])), rate, threshold)[numbers]

    def recalibrated(self, normal_rows: pl.DataFrame, rate: float | None = None) -> "Model":
        """Rank among these normal rows from now on. Their duplicates count, as they will in what follows."""
        if not self.has_normal:
            raise OddwireError("the model has no normal class to calibrate; train it again with one")
        if not len(rows := self.encoding.encode(normal_rows)):
            raise OddwireError("found no normal rows to calibrate on")
        comparable = np.unique(fingerprints(rows))
        comparable = comparable[comparable <= self.fitted_sample.max(initial=0)]
        if len(comparable) >= 20 and np.isin(comparable, self.fitted_sample).mean() > 0.5:
            raise OddwireError("the model was fitted on most of these rows, so they would promise too few false alarms")
        scores = np.sort(scored(self.scorer, rows).strangeness[:, 0])
        model = replace(self, calibration=(scores, *self.calibration[1:]))
        return replace(model, asked_rate=None if rate is None and self.asked_rate is None else model.rate(rate))

    def p_values(self, scores: Scores, rate: float) -> Floats:
        return conformal.class_p_values(conformal.pooled(self.calibration, rate), scores.strangeness)

    def _judged(self, scores: Scores, rate: float, threshold: float | None) -> pl.DataFrame:
        p = self.p_values(scores, rate)
        sets, alarm = conformal.prediction_sets(p, rate), p[:, 0] <= (rate if threshold is None else threshold)
        alarm, first = alarm | (not self.has_normal), int(self.has_normal)
        # Families of samples are nearly always small, and without a say each of their members would be novel.
        has_a_say = ~conformal.too_small(self.calibration, rate) | self.of_samples
        if len(self.classes) > 1:
            named = np.where(
                alarm, first + scores.preference[:, first:].argmax(axis=1), scores.preference.argmax(axis=1)
            )
        else:
            named = alarm.astype(int)
        columns = (
            alarm,
            p[:, 0] if self.has_normal else [None] * len(p),
            pl.Series([*self.classes, ATTACK]).gather(named),
            alarm & ~(sets & has_a_say)[:, first:].any(axis=1),
            conformal.credibility(p),
            conformal.confidence(p),
            self._named(sets),
        )
        return pl.DataFrame(dict(zip(PREDICTIONS, columns, strict=True)), PREDICTIONS)

    def _named(self, sets: Flags) -> pl.Series:
        first, numbers = equal_rows(pl.DataFrame(sets, orient="row"))
        names = [[self.classes[number] for number in np.flatnonzero(members)] for members in sets[first]]
        return pl.Series(names, dtype=pl.List(pl.String)).gather(numbers)
