"""The commands on labelled tables and their models."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, TypedDict, Unpack

import numpy as np
import polars as pl

from oddwire.api.label_audit import audited
from oddwire.api.label_sheets import answers_in
from oddwire.api.model_inputs import Data, Tables, about, classes_in, cost_matrix, labels_in, load_model, statuses, warn
from oddwire.api.sample_inputs import Samples, prepared, to_judge, to_learn_from
from oddwire.conformal import ranks
from oddwire.errors import OddwireError
from oddwire.evaluation.costs import Costs
from oddwire.evaluation.drift import TableWatch
from oddwire.evaluation.folds import compared, tuned
from oddwire.evaluation.metrics import Evaluation, evaluation_of, outcomes_of
from oddwire.evaluation.profile import profile_of
from oddwire.features.dataset import Dataset, Intake, TableOptions, prepare
from oddwire.models.c45.tree import DecisionTree
from oddwire.models.correcting import Corrected
from oddwire.models.explaining import reasons
from oddwire.models.files import write_model
from oddwire.models.model import PREDICTIONS, Model
from oddwire.models.recipe import Recipe
from oddwire.models.samples.recipe import SampleRecipe
from oddwire.models.training import fit_model, with_rare_classes_handled
from oddwire.outputs.files import whole_file
from oddwire.outputs.tables import write_arff, write_csv, writer_for
from oddwire.readers.inputs import PathLike
from oddwire.records.changes import ChangeWarning
from oddwire.records.wording import counted

__all__ = ["calibrate", "compare", "evaluate", "load_model", "predict", "rules", "train", "write_predictions"]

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


class PredictOptions(TypedDict, total=False):
    false_alarm_rate: float | None
    false_discovery_rate: float | None
    """Choose the alarms so that at most this share of them is expected to be normal. Reads the data twice."""
    explain: bool
    """Add `reasons`: the features that made each alarm strange."""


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
    _rate(fitted, None)
    return fitted


def predict(model: Model | PathLike, data: Data, **options: Unpack[PredictOptions]) -> pl.DataFrame:
    """Return a prediction for each row, in order. If the rows drift, a `ChangeWarning` says where and how."""
    fitted = load_model(model)
    return pl.concat(_predictions(fitted, to_judge(fitted, data), **options))


def write_predictions(
    model: Model | PathLike, data: Data, output: PathLike | BinaryIO, **options: Unpack[PredictOptions]
) -> dict[str, int]:
    """Stream the predictions to a file, or as CSV to an open stream. Return the counts of `rows`, `alarm`, `novel`."""
    fitted, counts = load_model(model), dict.fromkeys(("rows", "alarm", "novel"), 0)
    batches = _predictions(fitted, tables := to_judge(fitted, data), **options)
    write = writer_for(Path(output)) if isinstance(output, str | os.PathLike) else write_csv
    # Names of classes may hold spaces, which these two would put between them.
    flat = [pl.col(pl.List(pl.String)).list.join("|")] if write in (write_csv, write_arff) else []

    def tallied() -> Iterator[pl.DataFrame]:
        for rows in batches:
            for name in counts:
                counts[name] += len(rows) if name == "rows" else int(rows[name].sum())
            yield rows.with_columns(flat)

    with ExitStack() as stack:
        if isinstance(output, str | os.PathLike):
            output = stack.enter_context(whole_file(Path(output), statuses(tables, model)))
        write(tallied(), _no_predictions(fitted, options.get("explain", False)).with_columns(flat).schema, output)
    return counts


def evaluate(
    model: Model | PathLike,
    data: Data,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    false_alarm_rate: float | None = None,
    costs: Costs | PathLike | None = None,
    prevalence: float | None = None,
    report: PathLike | None = None,
) -> Evaluation:
    """Measure a model on a labelled table. `costs` is a matrix, its file or "kdd"; `report` an HTML file to write."""
    tables = to_judge(fitted := load_model(model), data, labels)
    rate, matrix, rows = _rate(fitted, false_alarm_rate), cost_matrix(costs), tables.whole()
    if (types := labels_in(rows, fitted, label)) is None:
        how = (
            "sort the samples into folders, or give --labels" if fitted.of_samples else "name their column with --label"
        )
        raise OddwireError(f"found no labels to measure against; {how}")
    if types.has_nulls():
        warn(f"left out {counted(types.null_count(), 'row')} with no label")
    numbers, watch = types.is_not_null().arg_true().to_numpy() + 1, TableWatch(fitted)
    rows, types = rows.filter(types.is_not_null()), types.drop_nulls()
    outcomes = outcomes_of(fitted, fitted.predict(rows, rate), types, fitted.labelling.classes(types))
    watch.add(rows, outcomes, numbers, outcomes["truth"])
    if outcomes["is_attack"].all() and fitted.has_normal:
        warn(f"no row is labelled {fitted.classes[0]}, so all count as attacks")
    evaluation = replace(evaluation_of(fitted, outcomes, rate, matrix, prevalence), change=watch.change())
    if report:
        from oddwire.outputs.model_report import model_report

        profile = profile_of(fitted.encoding.encode(rows), outcomes["truth"])
        with whole_file(Path(report), statuses(tables, model, costs, labels)) as file:
            file.write(model_report(evaluation, profile, [source.name for source in tables.inputs]))
    return evaluation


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


def calibrate(
    model: Model | PathLike,
    data: Data,
    output: PathLike | None = None,
    *,
    label: str | None = None,
    labels: PathLike | None = None,
    false_alarm_rate: float | None = None,
) -> Model:
    """Recalibrate the alarms on new normal rows. If the table has labels, its other rows are left out."""
    tables = to_judge(fitted := load_model(model), data, labels)
    rows = tables.whole()
    if (types := labels_in(rows, fitted, label)) is not None:
        is_normal = (fitted.labelling.classes(types) == fitted.classes[0]).fill_null(False)
        if is_normal.any() and not is_normal.all():
            warn(f"left out {counted(int((~is_normal).sum()), 'row')} not labelled {fitted.classes[0]}")
        rows = rows.filter(is_normal)
    fitted = fitted.recalibrated(rows, false_alarm_rate)
    if output:
        with whole_file(Path(output), statuses(tables, model, labels)) as file:
            write_model(fitted, file)
    _rate(fitted, None)
    return fitted


def rules(model: Model | PathLike) -> list[str]:
    """Return a C4.5 tree as rules, the most used first."""
    if isinstance((fitted := load_model(model)).scorer, Corrected):
        raise OddwireError("a model that was given --labels is more than a tree, and does not read as rules")
    if not isinstance(fitted.scorer, DecisionTree):
        raise OddwireError(f"only a c45 model reads as rules, and this one is {fitted.name}")
    return fitted.scorer.rules(fitted.encoding, fitted.classes)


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


def _rate(model: Model, asked: float | None) -> float:
    if (
        (rate := model.rate(asked)) > ranks.DEFAULT_RATE
        and asked is None
        and model.asked_rate is None
        and model.has_normal
    ):
        warn(
            f"with {counted(len(model.calibration[0]), 'normal calibration row')} the model can promise only "
            f"{ranks.percent(rate)} false alarms; 1% takes {ranks.rows_needed(ranks.DEFAULT_RATE)}"
        )
    return rate


def _no_predictions(model: Model, explain: bool) -> pl.DataFrame:
    sample = {"sample": pl.String()} if model.of_samples else {}
    return pl.DataFrame(schema={**sample, **PREDICTIONS, **({"reasons": pl.List(pl.String)} if explain else {})})


def _predictions(
    model: Model,
    tables: Tables,
    false_alarm_rate: float | None = None,
    false_discovery_rate: float | None = None,
    explain: bool = False,
) -> Iterator[pl.DataFrame]:
    """Yield at least one batch."""
    rate = _rate(model, false_alarm_rate)
    if explain and model.of_samples:
        raise OddwireError("--explain names a table's columns, and this is a model of samples")
    if false_discovery_rate is not None and not model.has_normal:
        raise OddwireError("a false-discovery rate takes a model with a normal class")
    threshold = None if false_discovery_rate is None else _threshold(model, tables, false_discovery_rate)
    empty, done, watch = 0, 0, TableWatch(model)
    for name, rows in tables.batches():
        filled = tables.filled(rows)
        with about(name):
            judged = model.predict(rows, rate, threshold)
            judged = judged.with_columns(reasons(model, rows, judged["alarm"])) if explain else judged
            kept, numbers = rows.filter(filled), done + 1 + np.flatnonzero(filled.to_numpy())
            watch.add(kept, judged.filter(filled), numbers, classes_in(kept, model))
        empty, done = empty + len(rows) - len(kept), done + len(rows)
        yield rows.select(pl.col("sample").cast(pl.String)).hstack(judged) if model.of_samples else judged
    if change := watch.change():
        warnings.warn(ChangeWarning(change), stacklevel=3)
    if empty:
        warn(f"judged {counted(empty, 'empty row')} too, so that the predictions line up with the table")
    yield _no_predictions(model, explain)


def _threshold(model: Model, tables: Tables, false_discovery_rate: float) -> float:
    ranks.rows_needed(false_discovery_rate)
    if any(source.size is None for source in tables.inputs):
        raise OddwireError("a false-discovery rate reads the data twice, so it cannot come from a pipe")
    parts = [np.empty(0)]
    for name, rows in tables.batches():
        with about(name):
            parts.append(model.predict(rows)["p_normal"].to_numpy())
    p = np.concatenate(parts)
    return float(p[ranks.discoveries(p, false_discovery_rate)].max(initial=0))
