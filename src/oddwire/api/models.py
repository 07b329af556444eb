"""Opens, measures and recalibrates a trained model."""

from dataclasses import replace
from pathlib import Path

from oddwire.api.model_inputs import Data, cost_matrix, labels_in, load_model, promised_rate, statuses, warn
from oddwire.api.sample_inputs import to_judge
from oddwire.errors import OddwireError
from oddwire.evaluation.costs import Costs
from oddwire.evaluation.drift import TableWatch
from oddwire.evaluation.metrics import Evaluation, evaluation_of, outcomes_of
from oddwire.evaluation.profile import profile_of
from oddwire.models.c45.tree import DecisionTree
from oddwire.models.correcting import Corrected
from oddwire.models.files import write_model
from oddwire.models.model import Model
from oddwire.outputs.files import whole_file
from oddwire.readers.inputs import PathLike
from oddwire.records.wording import counted

__all__ = ["calibrate", "evaluate", "load_model", "rules"]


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
    rate, matrix, rows = promised_rate(fitted, false_alarm_rate), cost_matrix(costs), tables.whole()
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
    promised_rate(fitted, None)
    return fitted


def rules(model: Model | PathLike) -> list[str]:
    """Return a C4.5 tree as rules, the most used first."""
    if isinstance((fitted := load_model(model)).scorer, Corrected):
        raise OddwireError("a model that was given --labels is more than a tree, and does not read as rules")
    if not isinstance(fitted.scorer, DecisionTree):
        raise OddwireError(f"only a c45 model reads as rules, and this one is {fitted.name}")
    return fitted.scorer.rules(fitted.encoding, fitted.classes)
