"""Cross-validation: to rank models on the same folds, and to search a model's settings."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from oddwire.conformal.splitting import folds
from oddwire.errors import OddwireError
from oddwire.evaluation.costs import Costs
from oddwire.evaluation.metrics import Evaluation, evaluation_of, outcomes_of
from oddwire.features.dataset import Dataset
from oddwire.models.recipe import Recipe, require_choice
from oddwire.models.training import calibration_rows, fit_model

GOALS = ("precision", "recall", "cost")
RANKINGS = ("accuracy", "recall", "precision", "roc_auc", "macro_f1", "cost")

log = logging.getLogger(__name__)


def cross_validated(data: Dataset, recipe: Recipe, count: int, costs: Costs | None) -> list[Evaluation]:
    """Fit and calibrate without each fold, and judge it. The folds depend on the table and the seed alone."""
    if not 2 <= count <= (normal_rows := int((data.y == 0).sum())) // 2:
        raise OddwireError(f"there must be 2 folds or more, with two normal rows each; the table has {normal_rows:,}")
    if len(data.classes) < 2:
        raise OddwireError("ranking models or settings takes attack rows as well as normal ones")
    fold_of, evaluations = folds(data.y, data.groups, count, recipe.seed), []
    for fold in range(count):
        model, test = fit_model(data.only(fold_of != fold), recipe), data.only(fold_of == fold)
        outcomes = outcomes_of(model, model.predict(test.features), test.types, pl.Series(data.classes).gather(test.y))
        evaluations.append(evaluation_of(model, outcomes, model.rate(), costs if len(model.classes) > 1 else None))
    return evaluations


def _averaged(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    names = ("accuracy", "recall", "precision", "roc_auc", "observed_false_alarm_rate", "nominal_false_alarm_rate")
    rows = [
        {name: getattr(each, name) for name in names}
        | {"macro_f1": each.classes["f1"].mean(), "cost": each.average_cost}
        for each in evaluations
    ]
    table = pl.DataFrame(rows).cast(pl.Float64)
    return table.mean().with_columns(accuracy_spread=table["accuracy"].std()).row(0, named=True)


def compared(data: Dataset, recipes: Sequence[Recipe], count: int, costs: Costs | None, by: str) -> pl.DataFrame:
    require_choice("figure to rank by", by, RANKINGS)
    rows = []
    for recipe in recipes:
        log.info(f"Trying {recipe.model}")
        start, figures = perf_counter(), _averaged(cross_validated(data, recipe, count, costs))
        if recipe.learner.one_class:
            figures["macro_f1"] = None  # of two classes, so not comparable
        rows.append({"model": recipe.model, **figures, "seconds": (perf_counter() - start) / count})
    table = pl.DataFrame(rows, infer_schema_length=None).cast({"cost": pl.Float64, "macro_f1": pl.Float64})
    if not table[by].count():
        raise OddwireError(f"none of these models has a figure for {by}" + "; give --costs" * (by == "cost"))
    return table.sort(by, descending=by != "cost", nulls_last=True, maintain_order=True)


def tuned(
    data: Dataset, recipe: Recipe, grid: Mapping[str, Sequence[Any]], goal: str, count: int, costs: Costs | None
) -> Recipe:
    """Search the grid, or else the model's own, on the rows that are not going to calibrate it."""
    require_choice("goal of a search", goal, GOALS)
    grid = grid or {name: values for name, values in recipe.learner.grid.items() if name not in recipe.settings}
    choices = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    candidates = [(choice, replace(recipe, settings={**recipe.settings, **choice})) for choice in choices]
    data, figures = data.only(~calibration_rows(data, recipe)), []
    for choice, candidate in candidates:
        evaluations = cross_validated(data, replace(candidate, false_alarm_rate=None), count, costs)
        figures.append(np.mean([_figure(each, goal) for each in evaluations]))
        log.info(f"{goal} {figures[-1]:.4f} with {', '.join(f'{name}={value}' for name, value in choice.items())}")
    return candidates[np.argmin(figures) if goal == "cost" else np.argmax(figures)][1]


def _figure(evaluation: Evaluation, goal: str) -> float:
    """Precision and recall are means over the attack classes. With no matrix, each mistake costs 1."""
    if goal == "cost":
        return 1 - evaluation.class_accuracy if evaluation.average_cost is None else evaluation.average_cost
    attacks = evaluation.classes[1:].filter(pl.col("rows") > 0)
    return float(attacks[goal].fill_null(0).sum()) / max(len(attacks), 1)
