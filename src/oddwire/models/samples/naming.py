"""Names a trace's class by ridge regression on which n-grams it has. No p-value rests on that."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from oddwire.conformal.arrays import Floats
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Scorer, Scores
from oddwire.models.samples.encoding import Contents
from oddwire.models.samples.vocabulary import Vocabulary, side_by_side

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PENALTY = 0.5


@dataclass(frozen=True)
class Named:
    judge: Scorer
    """Says how strange a sample is."""
    vocabularies: tuple[Vocabulary, ...]
    """One for each view."""
    weights: Floats
    biases: Floats

    def score(self, rows: Inputs) -> Scores:
        margins = _vectors(self.vocabularies, _views(rows)) @ self.weights + self.biases
        return Scores(self.judge.score(rows).strangeness, Scores.of_margins(margins).preference)


def named(judge: Scorer, examples: Examples, longest: int) -> Named:
    from sklearn.linear_model import RidgeClassifier

    views = _views(examples.rows)
    vocabularies = tuple(Vocabulary.of(view, longest) for view in views)
    ridge = RidgeClassifier(PENALTY).fit(_vectors(vocabularies, views), examples.y)
    return Named(judge, vocabularies, ridge.coef_.reshape(len(ridge.intercept_), -1).T, ridge.intercept_)


def _views(rows: Inputs) -> list[Inputs]:
    """A trace is seen as it is, and as its calls in the order of their first use, which no loop disturbs."""
    assert isinstance(rows, Contents)
    return [rows, rows.encoding.encode(rows.contents.list.unique(maintain_order=True).to_frame())]


def _vectors(vocabularies: tuple[Vocabulary, ...], views: list[Inputs]) -> "csr_array":
    return side_by_side([each.tf_idf(view, counted=False) for each, view in zip(vocabularies, views, strict=True)])
