"""Optional steps between the table and the fit. None of them sees a calibration row."""

from dataclasses import replace

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features.encoding import Inputs
from oddwire.models import bayes, forests
from oddwire.models.contract import Examples
from oddwire.models.recipe import Recipe

SELECTION_BINS, SELECTION_ROWS = 16, 5000
MOST_FOR_PRODUCTS = 48  # numbers, which make 1,176 products


def refined(examples: Examples, recipe: Recipe) -> Examples:
    encoding, values = examples.rows.encoding, examples.rows.values
    if recipe.select:
        positions = _selected(examples, recipe.select, recipe.features or (len(encoding.features) + 1) // 2)
        encoding, values = encoding.only(positions), values[:, positions]
    if recipe.polynomial and (numbers := encoding.is_number.sum()) > MOST_FOR_PRODUCTS:
        raise OddwireError(f"{numbers} numbers have too many products; keep {MOST_FOR_PRODUCTS} with --select")
    if recipe.select or recipe.polynomial:
        examples = replace(examples, rows=Inputs(replace(encoding, products=recipe.polynomial), values))
    if recipe.remove_outliers:
        examples = _without_outliers(examples, recipe.remove_outliers)
    sizes = np.bincount(examples.y)
    shortfall = np.maximum(recipe.rare_below / sizes, 1)[examples.y]
    if recipe.rare == "weight":
        return replace(examples, weights=examples.weights * shortfall)
    if recipe.rare == "oversample":
        return examples[np.repeat(np.arange(len(shortfall)), np.ceil(shortfall).astype(int))]
    return examples


def _without_outliers(examples: Examples, share: float) -> Examples:
    """Drop the rows that an isolation forest of their own class finds strangest."""
    kept = np.ones(len(examples.y), bool)
    for number in range(examples.class_count):
        members = np.flatnonzero(examples.y == number)
        if outliers := int(share * len(members)):
            strangeness = forests.fit_isolation(examples[members]).score(examples.rows[members]).strangeness
            kept[members[np.argsort(strangeness[:, 0], kind="stable")[-outliers:]]] = False
    return examples[kept | (examples.weights > 1)]  # a row with many copies is no outlier


def _selected(examples: Examples, method: str, count: int) -> Integers:
    if examples.class_count < 2:
        raise OddwireError("selecting features takes attack rows as well as normal ones")
    if count >= (width := examples.rows.values.shape[1]):
        return np.arange(width)
    if method == "rfe":
        return _by_elimination(examples.capped(SELECTION_ROWS), count)
    columns = bayes.binned(examples.rows, bayes.equal_frequency_cuts(examples.rows, SELECTION_BINS))
    tables = (bayes.joint_counts(examples, column, sizes=[column.max() + 1]) for column in columns)
    worth = np.array([*map(_chi_square if method == "chi2" else bayes.shared_information, tables)])
    return np.sort(np.argsort(-worth, kind="stable")[:count])


def _chi_square(counts: Floats) -> float:
    from scipy.stats import chi2_contingency

    return float(chi2_contingency(counts[counts.any(axis=1)], correction=False).statistic)


def _by_elimination(examples: Examples, count: int) -> Integers:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_selection import RFE

    forest = RandomForestClassifier(30, n_jobs=-1, random_state=examples.seed)
    elimination = RFE(forest, n_features_to_select=count, step=0.05).fit(examples.rows.filled, examples.y)
    return np.flatnonzero(elimination.support_)
