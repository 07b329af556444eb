"""Fits a model on some rows of a table, and calibrates it on the others."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddwire.conformal import ranks
from oddwire.conformal.arrays import Flags
from oddwire.conformal.classes import by_class, class_p_values, pooled, prediction_sets
from oddwire.conformal.splitting import set_aside
from oddwire.errors import OddwireError
from oddwire.features.dataset import Dataset
from oddwire.features.encoding import Encoding, Inputs
from oddwire.models.contract import Examples
from oddwire.models.model import FITTED_SAMPLE, Model, fingerprints, scored
from oddwire.models.recipe import Recipe
from oddwire.models.refining import refined

RARE = "rare"
EXEMPLARS = 256
SELF_TRAINING_ROUNDS = 3


def with_rare_classes_handled(data: Dataset, recipe: Recipe) -> Dataset:
    is_rare = np.bincount(data.y) < recipe.rare_below
    is_rare[0] = False
    if recipe.rare == "merge":
        return data.renamed({data.classes[number]: RARE for number in np.flatnonzero(is_rare)})
    return data.only(~is_rare[data.y]).renamed({}) if recipe.rare == "drop" else data


def calibration_rows(data: Dataset, recipe: Recipe) -> Flags:
    wanted = ranks.rows_needed(recipe.false_alarm_rate or ranks.DEFAULT_RATE)
    return set_aside(data.y, data.groups, recipe.calibration_share, wanted, recipe.seed)


def fit_model(data: Dataset, recipe: Recipe, unlabelled: pl.DataFrame | None = None) -> Model:
    aside = calibration_rows(data, recipe)
    usable = np.isin(data.y, data.y[~aside])
    data, aside = data.only(usable).renamed({}), aside[usable]
    if not (normal_rows := int((aside & (data.y == 0)).sum())):
        raise OddwireError("it takes two distinct normal rows or more to fit and calibrate a model")
    if recipe.false_alarm_rate:
        ranks.require_resolved(recipe.false_alarm_rate, normal_rows)
    if len(data.classes) == 1 and not recipe.learner.one_class and recipe.model != "default":
        raise OddwireError(f"{recipe.model} needs attack rows too; from normal rows alone, try --model strangeness")

    fitted = data.only(~aside)
    encoding = Encoding.learn(fitted.features, fitted.y == 0)
    # Equal rows count once in all, and share that weight if their labels differ.
    weights = fitted.counts / np.bincount(fitted.groups, fitted.counts)[fitted.groups]
    examples = Examples(encoding.encode(fitted.features), fitted.y, weights, recipe.seed)
    if unlabelled is not None:
        examples = _self_trained(examples, fitted, recipe, _new_rows(encoding, unlabelled, data))
    examples = refined(examples, recipe)
    if recipe.learner.one_class:
        examples, aside = examples[examples.y == 0], aside & (data.y == 0)
    scorer = recipe.learner.fit(examples, **recipe.all_settings())

    encoding, held, classes = examples.rows.encoding, data.only(aside), data.classes[: examples.class_count]
    return Model(
        name=recipe.model,
        settings=recipe.all_settings(),
        labelling=data.labelling,
        classes=classes,
        seen_types=tuple(data.types.filter(data.y < len(classes)).unique().sort()),
        encoding=encoding,
        scorer=scorer,
        calibration=by_class(scored(scorer, encoding.encode(held.features)).strangeness, held.y),
        asked_rate=recipe.false_alarm_rate,
        fitted_rows=tuple(np.bincount(examples.y).tolist()),
        exemplars=examples.rows.values[examples.sample(0, EXEMPLARS)],
        fitted_sample=np.sort(fingerprints(examples.rows[examples.y == 0]))[:FITTED_SAMPLE],
    )


def _new_rows(encoding: Encoding, rows: pl.DataFrame, known: Dataset) -> Inputs:
    """The distinct rows that equal no labelled one: a copy of a calibration row must not be fitted."""
    inputs = encoding.encode(rows)
    prints, first = np.unique(fingerprints(inputs), return_index=True)
    return inputs[first[~np.isin(prints, fingerprints(encoding.encode(known.features)))]]


def _self_trained(examples: Examples, fitted: Dataset, recipe: Recipe, rows: Inputs) -> Examples:
    """Add the unlabelled rows whose prediction set is just the class that the model would name.

    The sets come from a calibration within the fitted rows, so the final one stays untouched.
    """
    inner = calibration_rows(fitted, recipe)
    if recipe.learner.one_class or examples.class_count < 2:
        raise OddwireError("self-training takes a model and a table with attack classes")
    if not inner.any() or len(np.unique(fitted.y[~inner])) < examples.class_count:
        raise OddwireError("the table has too few labelled rows for self-training")
    rate = max(ranks.DEFAULT_RATE, ranks.finest_rate(int((fitted.y[inner] == 0).sum())))
    guessed = examples[:0]
    for _ in range(SELF_TRAINING_ROUNDS if len(rows) else 0):
        scorer = recipe.learner.fit(examples[~inner] + guessed, **recipe.all_settings())
        calibration = by_class(scored(scorer, examples.rows[inner]).strangeness, fitted.y[inner])
        strangeness, preference = scored(scorer, rows)
        sets = prediction_sets(class_p_values(pooled(calibration, rate), strangeness), rate)
        named = preference.argmax(axis=1)
        sure = (sets.sum(axis=1) == 1) & (sets.argmax(axis=1) == named)
        guessed = replace(examples, rows=rows, y=named, weights=np.ones(len(rows)))[sure]
    return examples + guessed
