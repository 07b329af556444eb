"""Every kind of model by name, and the choices that go into fitting one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from oddwire.conformal.arrays import Flags
from oddwire.conformal.ranks import rows_needed
from oddwire.errors import OddwireError
from oddwire.features.dataset import Dataset
from oddwire.features.encoding import Encoding
from oddwire.models import bayes, boosting, combined, forests, immune, neighbours, networks, svm
from oddwire.models.c45 import tree
from oddwire.models.contract import Learner, Scorer

LEARNERS = {
    "default": combined.LEARNER,
    "boosting": boosting.LEARNER,
    "logistic": networks.LOGISTIC,
    "sgd": networks.SGD,
    "forest": forests.RANDOM,
    "knn": neighbours.CLASSES,
    "svm": svm.CLASSES,
    "neural": networks.NEURAL,
    "naive-bayes": bayes.NAIVE,
    "bayes-net": bayes.AUGMENTED,
    "c45": tree.LEARNER,
    "strangeness": neighbours.NORMAL,
    "isolation-forest": forests.ISOLATION,
    "one-class-svm": svm.NORMAL,
    "negative-selection": immune.LEARNER,
}
SELECTIONS = ("rfe", "chi2", "mutual-information")
RARE_CLASSES = ("keep", "weight", "oversample", "merge", "drop")
MAY_BE_ZERO = {"default": ("prototypes", "bins"), "logistic": ("l1_ratio",), "sgd": ("l1_ratio",), "c45": ("prune",)}
FLOORS = {"leaves": 2, "power": 1}
CEILINGS = {"l1_ratio": 1, "nu": 1, "confidence": 0.5, "mutation": 100, "growth": 10}


def require_choice(what: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise OddwireError(f"{value!r} is no {what}; choose from {', '.join(choices)}")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    model: str = "default"
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The model's own. Text is read as the setting's type."""
    false_alarm_rate: float | None = None
    """By default 1%, or the finest that the table resolves. One that is given and cannot be resolved is refused."""
    calibration_share: float = 0.25
    select: str | None = None
    features: int | None = None
    """How many `select` keeps. By default half."""
    polynomial: bool = False
    remove_outliers: float = 0.0
    """The share of each class's fitted rows to leave out. Calibration rows always stay."""
    rare: str = "keep"
    rare_below: int = 100
    seed: int = 0

    learners: ClassVar[Mapping[str, Learner]] = LEARNERS

    def __post_init__(self) -> None:
        require_choice("model", self.model, [*self.learners])
        require_choice("way to select features", self.select, SELECTIONS)
        require_choice("way to handle rare classes", self.rare, RARE_CLASSES)
        if self.false_alarm_rate is not None:
            rows_needed(self.false_alarm_rate)
        problems = {
            "the calibration share must be above 0 and at most 0.9": not 0 < self.calibration_share <= 0.9,
            "the share of outliers must be from 0 to 0.5": not 0 <= self.remove_outliers <= 0.5,
            "a number of features needs --select": self.features is not None and not self.select,
            "the number of features must be 1 or more": self.features is not None and self.features < 1,
            f"{self.model} has no use for polynomial features": self.polynomial and not self.learner.dense,
            "the seed must be from 0 to 2,147,483,647": not 0 <= self.seed < 2**31,
        }
        if problem := next((problem for problem, found in problems.items() if found), None):
            raise OddwireError(problem)
        self.all_settings()

    @property
    def learner(self) -> Learner:
        return self.learners[self.model]

    def encoding_for(self, rows: pl.DataFrame, is_normal: Flags) -> Encoding:
        return Encoding.learn(rows, is_normal)

    def with_namer(self, scorer: Scorer, data: Dataset) -> Scorer:
        """The calibrated scorer, which may still learn from all rows how to name a class: no p-value rests on that."""
        return scorer

    def all_settings(self) -> dict[str, Any]:
        settings = self.learner.defaults
        for spelling, value in self.settings.items():
            require_choice(f"setting of {self.model}", name := spelling.lower().replace("-", "_"), [*settings])
            settings[name] = self._checked(name, str(value), type(settings[name]))
        return settings

    def _checked(self, name: str, text: str, kind: type) -> Any:
        least = FLOORS.get(name, 0)
        try:
            value = bool(("false", "true").index(text.lower())) if kind is bool else kind(text)
            in_range = least <= value <= CEILINGS.get(name, 1e9) and (value or name in MAY_BE_ZERO.get(self.model, ()))
        except ValueError:
            in_range = False
        if not in_range:
            raise OddwireError(f"{name} cannot be {text}; its default is {self.learner.defaults[name]}")
        return value
