"""Fits a model on some rows of a table, and calibrates it on the others."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddwire.conformal import ranks
from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.conformal.classes import by_class, class_p_values, pooled, prediction_sets
from oddwire.conformal.splitting import set_aside
from oddwire.errors import OddwireError
from oddwire.features.dataset import Dataset
from oddwire.features.encoding import Encoding, Inputs
from oddwire.models.contract import Examples, Scorer
from oddwire.models.correcting import corrected
from oddwire.models.model import Model, fingerprints, new_among, scored
from oddwire.models.recipe import Recipe
from oddwire.models.refining import refined
from oddwire.models.teaching import LEAST_WEIGHT, WEIGHT_OF_AN_ANSWER, Answers, with_answers

RARE = "rare"
EXEMPLARS, FITTED_SAMPLE = 256, 4096
STAPLE_SHARE, STAPLE_COPIES, STAPLE_WEIGHT = 0.002, 10, 50
SELF_TRAINING_ROUNDS = 3


def with_rare_classes_handled(data: Dataset, recipe: Recipe) -> Dataset:
    is_rare = np.bincount(data.y) < recipe.rare_below
    is_rare[0] = False
    if recipe.rare == "merge":
        return data.renamed({data.classes[number]: RARE for number in np.flatnonzero(is_rare)})
    return data.only(~is_rare[data.y]).renamed({}) if recipe.rare == "drop" else data


def calibration_rows(data: Dataset, recipe: Recipe) -> Flags:
    wanted = ranks.rows_needed(recipe.false_alarm_rate or ranks.DEFAULT_RATE)
    if data.classes[0] != data.labelling.normal:  # families share a calibration
        wanted = -(-wanted // len(data.classes))
    free, aside = ~np.isin(data.groups, data.groups[_is_staple(data)]), np.zeros(len(data), bool)
    aside[free] = set_aside(data.y[free], data.groups[free], recipe.calibration_share, wanted, recipe.seed)
    return aside


def _is_staple(data: Dataset) -> Flags:
    """A row that makes up much of its class, as a flood's does, must be learnt: its copies all get one verdict."""
    repeated = data.counts >= np.maximum(STAPLE_COPIES, STAPLE_SHARE * np.bincount(data.y, data.counts))[data.y]
    return np.asarray(repeated & (2 * np.bincount(data.y, repeated) < np.bincount(data.y))[data.y])


def _weights(data: Dataset) -> Floats:
    """Equal rows count once in all, and share that weight if their labels differ. A staple counts for more."""
    shares = data.counts / np.bincount(data.groups, data.counts)[data.groups]
    return np.asarray(shares * np.where(_is_staple(data), np.minimum(data.counts, STAPLE_WEIGHT), 1))


def fit_model(
    data: Dataset, recipe: Recipe, unlabelled: pl.DataFrame | None = None, answers: Answers | None = None
) -> Model:
    aside = calibration_rows(data, recipe)
    rate, taught = recipe.false_alarm_rate or ranks.DEFAULT_RATE, np.zeros(len(data), bool)
    if answers:
        data, aside, taught = with_answers(data, aside, answers, ranks.rows_needed(rate))
    usable = np.isin(data.y, data.y[~aside])
    data, aside, taught = data.only(usable).renamed({}), aside[usable], taught[usable]
    has_normal = data.classes[0] == data.labelling.normal
    if not (normal_rows := int((aside & (data.y == 0)).sum())):
        raise OddwireError("it takes two distinct normal rows or more to fit and calibrate a model")
    if recipe.false_alarm_rate:
        ranks.require_resolved(recipe.false_alarm_rate, normal_rows if has_normal else int(aside.sum()))
    if len(data.classes) == 1 and not recipe.learner.one_class and recipe.model != "default":
        raise OddwireError(f"{recipe.model} needs attack rows too; from normal rows alone, try --model strangeness")

    fitted = data.only(~aside)
    encoding = recipe.encoding_for(fitted.features, fitted.y == 0)
    weights = np.where(taught, max(WEIGHT_OF_AN_ANSWER * len(fitted), LEAST_WEIGHT), _weights(data))
    examples = Examples(encoding.encode(fitted.features), fitted.y, weights[~aside], recipe.seed)
    if unlabelled is not None:
        examples = _self_trained(examples, fitted, recipe, _new_rows(encoding, unlabelled, data))
    examples = refined(examples, recipe)
    encoding, classes = examples.rows.encoding, data.classes[: 1 if recipe.learner.one_class else None]

    def fit(rows: Examples) -> Scorer:
        return recipe.learner.fit(rows[rows.y == 0] if recipe.learner.one_class else rows, **recipe.all_settings())

    if len(given := data.only(taught & ~aside)):
        lessons = Examples(encoding.encode(given.features), given.y, weights[taught & ~aside], recipe.seed)
        scorer: Scorer = corrected(fit, examples, lessons, rate)
    else:
        scorer = fit(examples)
    return Model(
        name=recipe.model,
        settings=recipe.all_settings(),
        labelling=data.labelling,
        classes=classes,
        seen_types=tuple(data.types.filter(data.y < len(classes)).unique().sort()),
        encoding=encoding,
        scorer=recipe.with_namer(scorer, data),
        calibration=_calibration(scorer, encoding, data, aside, rate),
        asked_rate=recipe.false_alarm_rate,
        fitted_rows=tuple(np.bincount(examples.y)[: len(classes)].tolist()),
        exemplars=examples.rows.values[examples.sample(0, EXEMPLARS)],
        fitted_sample=_fitted_sample(examples.rows[examples.y == 0], fitted.counts[fitted.y == 0]),
        taught=fingerprints(encoding.encode(data.features.filter(taught))),
    )


def _fitted_sample(normal_rows: Inputs, counts: Integers) -> Integers:
    """Where most rows have a copy, in the table or once features are selected, new rows will equal fitted ones too."""
    prints, copies = np.unique(fingerprints(normal_rows), return_counts=True)
    telling = all(2 * (each == 1).sum() > each.sum() for each in (counts, copies))
    return prints[: FITTED_SAMPLE if telling else 0]


def _calibration(scorer: Scorer, encoding: Encoding, data: Dataset, aside: Flags, rate: float) -> tuple[Floats, ...]:
    """A staple that is more of its class than the rate would break the promise alone, if it were rejected.

    So the strangest scores are raised to it. That only raises p-values.
    """
    essential = _is_staple(data) & (data.counts > rate * np.bincount(data.y, data.counts)[data.y])
    rows, aside = data.only(aside | essential), aside[aside | essential]
    strangeness = scored(scorer, encoding.encode(rows.features)).strangeness
    calibration = by_class(strangeness[aside], rows.y[aside])
    for scores, staples in zip(calibration, by_class(strangeness[~aside], rows.y[~aside]), strict=True):
        strangest = scores[max(0, len(scores) - int(rate * (len(scores) + 1)) - 1) :]
        np.maximum(strangest, staples.max(initial=-np.inf), out=strangest)
    return calibration


def _new_rows(encoding: Encoding, rows: pl.DataFrame, known: Dataset) -> Inputs:
    """The distinct rows that equal no labelled one: a copy of a calibration row must not be fitted."""
    inputs = encoding.encode(rows)
    return inputs[new_among(inputs, fingerprints(encoding.encode(known.features)))]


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
