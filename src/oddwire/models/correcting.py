"""Lets a few answers overrule a scorer near them.

A refit alone cannot: it leaves a new kind of normal row less typical than 99% of the old ones, and so still an alarm.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddwire.features.encoding import Inputs
from oddwire.models.combined import MOST_FOR_YARDSTICK, YARDSTICK_SHARE, Yardstick
from oddwire.models.contract import Examples, Scorer, Scores
from oddwire.models.forests import flattened
from oddwire.models.trees import Trees

TREES, OLD_ROWS = 100, 1500
AGAINST_TIES = 0.01  # keeps the rows at the ceiling in order


@dataclass(frozen=True)
class Corrected:
    scorer: Scorer
    yardstick: Yardstick
    """Of its strangeness for the normal class."""
    likeness: Trees
    """On dense rows, they vote for the old table, the normal answers or the attack answers."""
    ceiling: float
    """For attack answers and what the scorer calls an attack. The threshold lies about halfway up to it."""
    names_well: bool = True
    """False if it calls more normal rows attacks than the rate allows, as they would crowd the answers out."""

    def score(self, rows: Inputs) -> Scores:
        strangeness, preference = self.scorer.score(rows)
        old, _, attack = self.likeness.sums(rows.dense).T / len(self.likeness.roots)
        surprise = self.yardstick(strangeness[:, 0])
        own = np.where(
            self.names_well & (preference.argmax(axis=1) > 0), self.ceiling, np.minimum(surprise, self.ceiling)
        )
        blended = old * (own + AGAINST_TIES * surprise) + attack * self.ceiling
        return Scores(np.column_stack([blended, strangeness[:, 1:]]), preference)


def corrected(fit: Callable[[Examples], Scorer], examples: Examples, answers: Examples, rate: float) -> Corrected:
    """`examples` include the answers, which are heavy and so never held out."""
    from sklearn.ensemble import ExtraTreesClassifier

    light = examples.weights < answers.weights.min()
    held = examples.sample(0, min(int(YARDSTICK_SHARE * (light & (examples.y == 0)).sum()), MOST_FOR_YARDSTICK), False)
    scorer = fit(examples[np.delete(np.arange(len(light)), held)])
    unseen = examples.rows[held if len(held) else examples.y == 0]
    old = examples.rows[np.random.default_rng(examples.seed).permutation(np.flatnonzero(light))[:OLD_ROWS]]
    sides = np.concatenate([np.zeros(len(old), int), 1 + (answers.y > 0)])
    forest = ExtraTreesClassifier(TREES, n_jobs=-1, random_state=examples.seed)
    forest.fit(np.vstack([old.dense, answers.rows.dense]), sides)
    votes = np.eye(3)[forest.classes_]
    trees = Trees.of([flattened(each.tree_, each.tree_.value[:, 0] @ votes) for each in forest.estimators_])
    strangeness, preference = scorer.score(unseen)
    names_well = bool((preference.argmax(axis=1) > 0).mean() <= rate)
    return Corrected(scorer, Yardstick.of(strangeness[:, 0]), trees, -2 * math.log(rate), names_well)
