"""Trains models, and compares the ways to train one."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import polars as pl

from oddwire.api.label_audit import audited
from oddwire.api.label_sheets import answers_in
from oddwire.api.model_inputs import Data, Tables, cost_matrix, promised_rate, statuses
from oddwire.api.sample_inputs import Samples, prepared, to_learn_from
from oddwire.errors import OddwireError
from oddwire.evaluation.costs import Costs
from oddwire.evaluation.folds import compared, tuned
from oddwire.features.dataset import Dataset, Intake, TableOptions, prepare
from oddwire.models.files import write_model
from oddwire.models.model import Model
from oddwire.models.recipe import Recipe
from oddwire.models.samples.recipe import SampleRecipe
from oddwire.models.training import fit_model, with_rare_classes_handled
from oddwire.outputs.files import whole_file
from oddwire.readers.inputs import PathLike

__all__ = ["compare", "train"]

USUAL_RIVALS = ("default", "forest", "logistic", "c45", "naive-bayes", "strangeness")
SAMPLE_RIVALS = ("default", "forest", "svm")


class TrainOptions(TypedDict, total=False):
    """`TableOptions` and `Recipe` explain each one."""

    label: str | None
    normal: str | None
    classes: str
    drop: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]
    false_alarm_rate: float | None
    calibration_share: float
    select: str | None
    features: int | None
    polynomial: bool
    remove_outliers: float
    rare: str
    rare_below: int
    seed: int


def train(
    data: Data,
    output: PathLike | None = None,
    *,
    model: str = "default",
    settings: Mapping[str, Any] | None = None,
    tune: str | None = None,
    folds: int = 3,
    costs: Costs | PathLike | None = None,
    unlabelled: Data | None = None,
    labels: Data | None = None,
    audit_labels: bool = False,
    kind: str | None = None,
    text: Sequence[str] = (),
    **options: Unpack[TrainOptions],
) -> Model:
    """Fit and calibrate a model. With `tune`, settings that are lists are searched, or else the model's own grid.

    `labels` are the filled-in sheets of `propose`. With `audit_labels`, the model's `suspects` are left out.
    Samples are recognised by content, or named by their `kind` or a table's `text` columns; `labels` is their file.
    """
    grid = {name: value for name, value in (settings or {}).items() if isinstance(value, list | tuple)}
    if grid and not tune:
        raise OddwireError(f"{next(iter(grid))} has several values; say with --tune what to choose one for")
    fixed = {name: value for name, value in (settings or {}).items() if name not in grid}
    tables = to_learn_from(data, kind, text, labels)
    table_options, recipe = _sorted_out(tables, options, model=model, settings=fixed)
    extra, sheets = (None if more is None else Tables(more) for more in (unlabelled, labels))
    if isinstance(tables, Samples) and (extra or audit_labels):
        raise OddwireError("--unlabelled and --audit-labels are for tables, not samples")
    with ExitStack() as stack:
        file = stack.enter_context(whole_file(Path(output), statuses(tables, extra, sheets, costs))) if output else None
        rows, places = tables.placed()
        dataset, intake, recipe = _prepared(tables, rows, table_options, recipe, recipe.learner.one_class)
        answers = answers_in(sheets, dataset) if sheets and not isinstance(tables, Samples) else None
        dataset, suspects = audited(dataset, rows, places, recipe.seed) if audit_labels else (dataset, None)
        del rows, places  # the table's text is far larger than all else
        dataset = with_rare_classes_handled(dataset, recipe)
        if tune:
            recipe = tuned(dataset, recipe, grid, tune, folds, cost_matrix(costs))
        fitted = fit_model(dataset, recipe, extra.whole() if extra else None, answers)
        fitted = replace(fitted, intake=intake, suspects=suspects)
        if file:
            write_model(fitted, file)
    promised_rate(fitted, None)
    return fitted


def compare(
    data: Data,
    models: Sequence[str] = (),
    *,
    folds: int = 5,
    rank_by: str = "accuracy",
    costs: Costs | PathLike | None = None,
    kind: str | None = None,
    text: Sequence[str] = (),
    labels: PathLike | None = None,
    **options: Unpack[TrainOptions],
) -> pl.DataFrame:
    """Rank models, the best first, by cross-validation on the same folds of the table's distinct rows."""
    tables = to_learn_from(data, kind, text, labels)
    if labels and not isinstance(tables, Samples):
        raise OddwireError("--labels is for samples; name a table's column with --label")
    models = models or (SAMPLE_RIVALS if isinstance(tables, Samples) else USUAL_RIVALS)
    plans = [_sorted_out(tables, options, model=name) for name in dict.fromkeys(models)]
    dataset = with_rare_classes_handled(_prepared(tables, tables.whole(), *plans[0], one_class=False)[0], plans[0][1])
    return compared(dataset, [recipe for _, recipe in plans], folds, cost_matrix(costs), rank_by)


def _sorted_out(tables: Tables, options: Mapping[str, Any], **more: Any) -> tuple[TableOptions, Recipe]:
    of_table = {name: value for name, value in options.items() if name in TableOptions.__dataclass_fields__}
    rest = {name: options[name] for name in options.keys() - of_table} | more
    recipe = SampleRecipe(encoding=tables.encoding, **rest) if isinstance(tables, Samples) else Recipe(**rest)
    return TableOptions(**of_table), recipe


def _prepared(
    tables: Tables, rows: pl.DataFrame, options: TableOptions, recipe: Recipe, one_class: bool
) -> tuple[Dataset, Intake, Recipe]:
    if isinstance(tables, Samples) and isinstance(recipe, SampleRecipe):
        dataset, intake, encoding = prepared(rows, tables.encoding, options, one_class)
        return dataset, intake, replace(recipe, encoding=encoding)
    return *prepare(rows, options, needs_labels=not one_class), recipe
