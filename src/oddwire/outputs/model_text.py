"""Models, evaluations and rankings on standard output."""

import json
from collections import defaultdict

import polars as pl
from rich.table import Table
from rich.text import Text

from oddwire.conformal.ranks import finest_rate, percent
from oddwire.errors import printable
from oddwire.evaluation.metrics import Evaluation
from oddwire.features.dataset import Intake
from oddwire.models.model import Model
from oddwire.outputs.model_figures import Grid, decimal, grids, headlines, share
from oddwire.outputs.terminal import Labelled, print_parts
from oddwire.records.wording import counted, listed

MOST_SUSPECTS = 20


def _table(grid: Grid) -> Table:
    table = Table(box=None, pad_edge=False)
    for position, name in enumerate(grid.header):
        table.add_column(Text(printable(name)), justify="right" if position else "left", overflow="fold")
    for row in grid.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def promise(model: Model) -> str:
    rows = model.resolving_rows
    if not model.has_normal:
        return f"At most {percent(model.rate())} of samples like its {rows:,} calibration samples are called novel."
    return (
        f"At most {percent(model.rate())} false alarms on rows like its {counted(rows, 'normal calibration row')}, "
        f"which resolve {percent(finest_rate(rows))} at best."
    )


def _intake(intake: Intake, normal: str | None) -> list[tuple[str, str]]:
    read = counted(intake.rows, "row") + (f" of {intake.data_set}" if intake.data_set else "")
    read += f", {intake.unlabelled:,} left out for having no label" if intake.unlabelled else ""
    label = f"{intake.label}, in which {normal} is the normal class" if intake.label else "none, so all rows are normal"
    label = label if normal else f"{intake.label}, which has no normal class"
    by_reason = defaultdict(list)
    for column, reason in intake.dropped.items():
        by_reason[reason].append(column)
    dropped = [("Dropped", f"{', '.join(columns)}: {reason}") for reason, columns in by_reason.items()]
    return [("Read", f"{read}; {intake.distinct:,} distinct"), ("Label", label), *dropped]


def print_model(model: Model) -> None:
    names, settings = model.encoding.names, ", ".join(f"{name}={value}" for name, value in model.settings.items())
    features = f"{len(names)}: {listed(names, len(names), 24 if len(names) <= 24 else 6)}"
    lines = [
        ("Model", f"{model.name} ({settings})"),
        *(_intake(model.intake, model.classes[0] if model.has_normal else None) if model.intake else ()),
        ("Features", "hashed n-grams" if model.of_samples else features),
        ("Promise", promise(model)),
    ]
    if len(model.taught):
        lines.append(("Taught", f"{counted(len(model.taught), 'more row')}, labelled on request"))
    if pooled := model.pooled_classes():
        why = f"too small for {percent(model.rate())}, so calibrated in a pool"
        why += "" if model.of_samples else " and given no say in what is novel"
        lines.append(("Pooled", f"{', '.join(pooled)}: {why}"))
    sizes = zip(model.classes, model.fitted_rows, map(len, model.calibration), strict=True)
    rows = [[name, f"{fitted:,}", f"{held:,}"] for name, fitted, held in sizes]
    print_parts(Labelled(lines), "", _table(Grid("", ["Class", "Fitted", "Calibration"], rows)))
    if model.suspects:
        _print_suspects(model.suspects.table())


def _print_suspects(suspects: pl.DataFrame) -> None:
    found = f"left out {counted(len(suspects), 'row')} whose label the consensus contradicts"
    more = "; oddwire describe MODEL --suspects lists them all" * (len(suspects) > MOST_SUSPECTS)
    rows = [[file, str(row), *names, f"{margin:.2f}"] for file, row, *names, margin in suspects[:MOST_SUSPECTS].rows()]
    table = _table(Grid("", [name.title() for name in suspects.columns], rows))
    print_parts("", Labelled([("Audit", found + more)]), *([table] if rows else []))


def print_evaluation(result: Evaluation) -> None:
    heading = Text(printable(f"The {result.model} model on {counted(result.rows, 'row')}"), "bold")
    classes, confusion, _ = map(_table, grids(result))
    print_parts(heading, Labelled(headlines(result)), "", classes, "", confusion)


def evaluation_json(result: Evaluation) -> str:
    return json.dumps(vars(result) | {"change": result.change and vars(result.change)}, default=pl.DataFrame.to_dicts)


def print_ranking(ranking: pl.DataFrame) -> None:
    header = ["Model", "Accuracy", "±", "Recall", "False alarms", "Nominal", "ROC AUC", "Macro F1", "Cost", "Seconds"]
    rows = [
        [
            row["model"],
            *(f"{row[name]:.2%}" for name in ("accuracy", "accuracy_spread")),
            *(share(row[name]) for name in ("recall", "observed_false_alarm_rate", "nominal_false_alarm_rate")),
            *(decimal(row[name]) for name in ("roc_auc", "macro_f1", "cost")),
            f"{row['seconds']:.1f}",
        ]
        for row in ranking.iter_rows(named=True)
    ]
    print_parts(_table(Grid("", header, rows)))
