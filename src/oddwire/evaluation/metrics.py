"""How predictions compare with the truth. A share of no rows is None."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from oddwire.errors import OddwireError
from oddwire.evaluation.costs import Costs, total_cost, usual_costs
from oddwire.features.labels import ATTACK
from oddwire.models.model import Model
from oddwire.records.changes import TableChange

ANY_ATTACK = (ATTACK, "anomaly", "malicious", "abnormal", "1", "true")
_ATTACK, _ALARM, _UNSEEN = pl.col("is_attack"), pl.col("alarm"), pl.col("unseen")
_SHARES = {
    "accuracy": _ALARM == _ATTACK,
    "observed_false_alarm_rate": _ALARM.filter(~_ATTACK),
    "recall": _ALARM.filter(_ATTACK),
    "precision": _ATTACK.filter(_ALARM),
    "unseen_recall": _ALARM.filter(_UNSEEN),
    "unseen_called_novel": pl.col("novel").filter(_ALARM, _UNSEEN),
    "known_called_novel": pl.col("novel").filter(_ALARM, _ATTACK, ~_UNSEEN),
    "class_accuracy": pl.col("label") == pl.col("truth"),
    "miscoverage": ~pl.col("prediction_set").list.contains(pl.col("truth")).filter("known_class"),
}


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Up to `known_called_novel` the figures are about alarms, attack or normal; the rest are about `label`."""

    model: str
    rows: int
    nominal_false_alarm_rate: float
    observed_false_alarm_rate: float | None
    accuracy: float
    recall: float | None
    precision: float | None
    roc_auc: float | None
    average_precision: float | None
    prevalence: float | None
    precision_at_prevalence: float | None
    unseen_recall: float | None
    """On attack types that were absent from training."""
    unseen_called_novel: float | None
    known_called_novel: float | None
    class_accuracy: float
    miscoverage: float | None
    """The share of rows of known classes whose prediction set lacks their class."""
    average_cost: float | None
    change: TableChange | None = None
    """In the rows labelled normal."""
    classes: pl.DataFrame = field(repr=False)
    """`class`, `rows`, `precision`, `recall` and `f1`."""
    confusion: dict[str, dict[str, int]] = field(repr=False)
    """By true class, then by predicted class."""
    types: pl.DataFrame = field(repr=False)
    """For each attack type: `rows`, `unseen`, and the shares that raised an `alarm` and were called `novel`."""
    curves: pl.DataFrame = field(repr=False)
    """For each `threshold` on `p_normal`: `false_alarm_rate`, `recall` and `precision`."""


def outcomes_of(model: Model, predictions: pl.DataFrame, types: pl.Series, truths: pl.Series) -> pl.DataFrame:
    """Set the truth beside the predictions, in the model's own names for the classes."""
    normal, attacks = model.labelling.normal, model.classes[model.has_normal :] or (ATTACK,)
    spellings = {name.casefold(): name for name in model.classes}
    lumped = attacks[0] if len(attacks) == 1 and attacks[0].casefold() in ANY_ATTACK else None
    truths = truths.replace({name: spellings.get(name.casefold(), lumped or name) for name in truths.unique()})
    kinds = set(truths.unique()) - {normal}
    if len(kinds) == 1 and (kind := kinds.pop()).casefold() in ANY_ATTACK and kind not in attacks:
        # The table does not say which attack it is, so naming any is right.
        predictions = predictions.with_columns(pl.col("label").replace(dict.fromkeys(attacks, kind)))
    seen = [name.casefold() for name in model.seen_types]
    # Where either side only says "attack", it is not known whether a type is new.
    typed = len(seen) == 1 or not any(name in ANY_ATTACK for name in (*seen, *types.unique().str.to_lowercase()))
    return predictions.with_columns(
        type=types,
        truth=truths,
        is_attack=truths != normal,
        unseen=(truths != normal) & ~types.str.to_lowercase().is_in(seen) & typed,
        known_class=truths.is_in(model.classes),
    )


def evaluation_of(
    model: Model, outcomes: pl.DataFrame, rate: float, costs: Costs | None = None, prevalence: float | None = None
) -> Evaluation:
    if prevalence is not None and not 0 < prevalence < 1:
        raise OddwireError(f"a prevalence lies between 0 and 1, like 0.001, and {prevalence:g} does not")
    shares = outcomes.select(**{name: share.mean() for name, share in _SHARES.items()}).row(0, named=True)
    if not model.has_normal:  # all is an alarm, which says nothing
        shares |= {"accuracy": shares["class_accuracy"], "recall": None, "precision": None, "unseen_recall": None}
    pairs = outcomes.group_by("truth", "label").len().sort("truth", "label").rows()
    names = [*dict.fromkeys([*model.classes, *(name for pair in pairs for name in pair[:2])])]
    confusion = {truth: dict.fromkeys(names, 0) for truth in names}
    for truth, named, count in pairs:
        confusion[truth][named] = count
    costs, curves = costs or usual_costs(names), _curves(outcomes)
    types = (
        outcomes.filter(_ATTACK).group_by("type").agg(pl.len().alias("rows"), _UNSEEN.any(), pl.mean("alarm", "novel"))
    )
    return Evaluation(
        model=model.name,
        rows=len(outcomes),
        nominal_false_alarm_rate=rate,
        **shares,
        **_areas(curves),
        prevalence=prevalence,
        precision_at_prevalence=_precision_at(prevalence, shares["recall"], shares["observed_false_alarm_rate"]),
        average_cost=total_cost(pairs, costs) / len(outcomes) if costs else None,
        classes=_per_class(names, confusion),
        confusion=confusion,
        types=types.sort("rows", "type", descending=[True, False]),
        curves=curves,
    )


def _per_class(names: Sequence[str], confusion: dict[str, dict[str, int]]) -> pl.DataFrame:
    counts = np.array([[*row.values()] for row in confusion.values()])
    hits, rows, named = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        measures = {"precision": hits / named, "recall": hits / rows, "f1": 2 * hits / (rows + named)}
    return pl.DataFrame({"class": names, "rows": rows, **measures}, nan_to_null=True)


def _curves(outcomes: pl.DataFrame) -> pl.DataFrame:
    steps = outcomes.group_by(threshold="p_normal").agg(hits=_ATTACK.sum(), false=(~_ATTACK).sum()).sort("threshold")
    hits, false = pl.col("hits").cum_sum(), pl.col("false").cum_sum()
    shares = {
        "false_alarm_rate": false / false.last(),
        "recall": hits / hits.last(),
        "precision": hits / (hits + false),
    }
    return steps.select("threshold", **shares).fill_nan(None)


def _areas(curves: pl.DataFrame) -> dict[str, Any]:
    if curves["recall"].has_nulls() or curves["false_alarm_rate"].has_nulls():
        return {"roc_auc": None, "average_precision": None}
    false, recall = (np.concatenate([[0], curves[name]]) for name in ("false_alarm_rate", "recall"))
    precision = curves["precision"].to_numpy()
    return {"roc_auc": float(np.trapezoid(recall, false)), "average_precision": float(np.diff(recall) @ precision)}


def _precision_at(prevalence: float | None, recall: float | None, false_alarm_rate: float | None) -> float | None:
    if prevalence is None or recall is None or false_alarm_rate is None or not recall + false_alarm_rate:
        return None
    return prevalence * recall / (prevalence * recall + (1 - prevalence) * false_alarm_rate)
