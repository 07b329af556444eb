"""A scikit-learn estimator that gives any scorer a false-alarm rate."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin, clone, is_classifier
from sklearn.ensemble import IsolationForest
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from oddwire.conformal import ranks
from oddwire.conformal.arrays import Floats, Integers
from oddwire.conformal.splitting import set_aside
from oddwire.errors import OddwireWarning


class ConformalDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator` on some rows and ranks new rows among the normal ones of the rest.

    An outlier detector (by default an isolation forest) is fitted on rows that are all normal. A classifier is
    fitted on `y`, in which `normal` is the normal class. Without a `false_alarm_rate` it is 1%, or the finest that
    the rows resolve; one that is given and cannot be resolved is refused.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        false_alarm_rate: float | None = None,
        calibration_share: float = 0.25,
        normal: Any = 0,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.false_alarm_rate = false_alarm_rate
        self.calibration_share = calibration_share
        self.normal = normal
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803  scikit-learn's name
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.estimator_ = IsolationForest(random_state=seed) if self.estimator is None else clone(self.estimator)
        if supervised := is_classifier(self.estimator_):
            rows, y = validate_data(self, X, y, ensure_min_samples=2, ensure_all_finite=self._finite())
            abnormal = y != self.normal
        else:
            rows = validate_data(self, X, ensure_min_samples=2, ensure_all_finite=self._finite())
            abnormal = np.zeros(len(rows), bool)
        if abnormal.all():
            raise ValueError(f"y has no row of the normal class, {self.normal!r}")
        groups = np.unique(np.nan_to_num(rows), axis=0, return_inverse=True)[1].ravel()
        wanted = ranks.rows_needed(self._rate())
        aside = set_aside(abnormal.astype(int), groups, self.calibration_share, wanted, seed)
        aside &= np.isin(groups, groups[~abnormal])
        if not aside.any():
            raise ValueError("it takes two distinct normal rows to fit and calibrate")
        self.estimator_.fit(rows[~aside], y[~aside] if supervised else None)
        return self._calibrate(rows[aside & ~abnormal])

    def calibrate(self, X: Any) -> Self:  # noqa: N803
        """Rank among these normal rows from now on."""
        return self._calibrate(self._checked(X))

    def score_samples(self, X: Any) -> Floats:  # noqa: N803
        """Each row's p-value. As everywhere in scikit-learn, lower is stranger."""
        scores = self._strangeness(self._checked(X))
        return ranks.p_values(self.calibration_, scores)

    def decision_function(self, X: Any) -> Floats:  # noqa: N803
        """Negative for an alarm."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Integers:  # noqa: N803
        """-1 for an alarm, and 1 otherwise."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: Any = None) -> Integers:  # noqa: N803
        return self.fit(X, y).predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = not self._finite()
        return tags

    def _finite(self) -> bool:
        return not get_tags(IsolationForest() if self.estimator is None else self.estimator).input_tags.allow_nan

    def _rate(self) -> float:
        return ranks.DEFAULT_RATE if self.false_alarm_rate is None else self.false_alarm_rate

    def _checked(self, rows: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, rows, reset=False, ensure_all_finite=self._finite())

    def _calibrate(self, rows: Floats) -> Self:
        if self.false_alarm_rate is not None:
            ranks.require_resolved(self.false_alarm_rate, len(rows))
        self.calibration_ = np.sort(self._strangeness(rows))
        self.false_alarm_rate_ = max(self._rate(), ranks.finest_rate(len(rows)))
        if self.false_alarm_rate_ > self._rate():
            message = f"so few rows can promise only {ranks.percent(self.false_alarm_rate_)} false alarms"
            warnings.warn(message, OddwireWarning, stacklevel=3)
        self.offset_ = float(np.nextafter(self.false_alarm_rate_, 1))  # a p-value equal to the rate is an alarm
        return self

    def _strangeness(self, rows: Floats) -> Floats:
        scorer = self.estimator_
        if not is_classifier(scorer):
            score = scorer.score_samples if hasattr(scorer, "score_samples") else scorer.decision_function
            return -np.asarray(score(rows))
        scores = scorer.predict_proba(rows) if hasattr(scorer, "predict_proba") else scorer.decision_function(rows)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return -np.asarray(scores[:, list(scorer.classes_).index(self.normal)])
