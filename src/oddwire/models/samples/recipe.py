"""The kinds of model for samples, and the default one's parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Flags
from oddwire.errors import OddwireError
from oddwire.features.dataset import Dataset
from oddwire.models.combined import FEWEST_FOR_YARDSTICK, MOST_FOR_YARDSTICK, YARDSTICK_SHARE, Combined, yardsticks_of
from oddwire.models.contract import Examples, Learner, Scorer
from oddwire.models.recipe import Recipe
from oddwire.models.samples.encoding import SampleEncoding, are_bytes, counts_of
from oddwire.models.samples.naming import named
from oddwire.models.samples.rarity import fit_rarity
from oddwire.models.samples.staples import WithStaples
from oddwire.models.samples.vectors import fit_linear, fit_nearest, fit_voting

BYTE_GRAMS = (1, 2, 3, 5)
POWER = 2.0


def fit_default(examples: Examples, *, k: int = 1, longest: int = 3, trees: int = 300) -> WithStaples:
    """Samples are scarce, so the parts are fitted twice: without some, which set their scales, and then on all."""
    of_bytes = are_bytes(examples.rows)

    def parts(fitted: Examples) -> tuple[Scorer, ...]:
        votes = [fit_voting(fitted, trees=trees, longest=longest)] if examples.class_count > 1 else []
        if of_bytes:
            return (*votes, *(fit_rarity(fitted, size) for size in BYTE_GRAMS))
        return (*votes, fit_nearest(fitted, k=k, longest=longest))

    for size in BYTE_GRAMS if of_bytes else range(1, longest + 1):
        counts_of(examples.rows, size)  # once, for every selection of the rows
    held = np.zeros(len(examples.y), bool)
    for number, count in enumerate(np.bincount(examples.y)):
        held[examples.sample(number, min(int(YARDSTICK_SHARE * count), MOST_FOR_YARDSTICK), heavy_first=False)] = True
    unseen = examples[held] if held.any() else examples
    scales = tuple(yardsticks_of(part, unseen, FEWEST_FOR_YARDSTICK) for part in parts(examples[~held]))
    return WithStaples.of(Combined(parts(examples), scales, POWER), examples)


@dataclass(frozen=True, kw_only=True)
class SampleRecipe(Recipe):
    encoding: SampleEncoding

    learners: ClassVar[Mapping[str, Learner]] = {
        "default": Learner(fit_default, {"longest": (2, 3)}, dense=False),
        "forest": Learner(fit_voting, {"longest": (1, 2, 3)}, dense=False),
        "svm": Learner(fit_linear, {"c": (0.3, 1.0, 3.0)}, dense=False),
        "knn": Learner(fit_nearest, {"k": (1, 3, 10)}, dense=False),
        "strangeness": Learner(fit_default, {"k": (1, 3, 10)}, dense=False, one_class=True),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.select or self.remove_outliers:
            raise OddwireError("--select and --remove-outliers are for tables, not samples")

    def encoding_for(self, rows: pl.DataFrame, is_normal: Flags) -> SampleEncoding:
        return self.encoding

    def with_namer(self, scorer: Scorer, data: Dataset) -> Scorer:
        if self.model != "default" or len(data.classes) == 1 or self.encoding.of_bytes:
            return scorer
        examples = Examples(self.encoding.encode(data.features), data.y, np.ones(len(data)), self.seed)
        return named(scorer, examples, self.all_settings()["longest"])
