"""An evaluation in words and tables of text, for the terminal and the report alike."""

from typing import NamedTuple

from oddwire.evaluation.metrics import Evaluation

NONE = "–"


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def share(value: float | None) -> str:
    """Never round to none or all what is not."""
    if value is None:
        return NONE
    if 0 < value < 0.001:
        return f"{100 * value:.2g}%"
    return ">99.9%" if 0.999 < value < 1 else f"{value:.1%}"


def decimal(value: float | None) -> str:
    return NONE if value is None else f"{value:.4f}"


def headlines(result: Evaluation) -> list[tuple[str, str]]:
    observed, nominal = share(result.observed_false_alarm_rate), share(result.nominal_false_alarm_rate)
    at_prevalence = f"{share(result.precision_at_prevalence)} if {share(result.prevalence)} of rows are attacks"
    novel = (
        f"{share(result.unseen_called_novel)} of alarms on unseen types, {share(result.known_called_novel)} on known"
    )
    lines = [
        ("False alarms", f"{observed} observed, {nominal} nominal", True),
        ("Change", str(result.change), result.change),
        ("Accuracy", f"{share(result.accuracy)} attack or normal, {share(result.class_accuracy)} by class", True),
        ("Recall", f"{share(result.recall)} of attacks", result.recall),
        (
            "Unseen types",
            f"{share(result.unseen_recall)} caught, of attack types absent from training",
            result.unseen_recall,
        ),
        ("Called novel", novel, result.known_called_novel if result.recall is None else result.recall),
        ("Precision", f"{share(result.precision)} of alarms are attacks", result.precision),
        ("At prevalence", at_prevalence, result.prevalence),
        (
            "Areas",
            f"ROC {decimal(result.roc_auc)}, precision-recall {decimal(result.average_precision)}",
            result.roc_auc,
        ),
        ("Miscoverage", f"{share(result.miscoverage)} of prediction sets lack the true class", result.miscoverage),
        ("Average cost", decimal(result.average_cost), result.average_cost),
    ]
    return [(name, text) for name, text, figure in lines if figure is not None]


def grids(result: Evaluation) -> list[Grid]:
    named = [name for name in result.confusion if any(row[name] for row in result.confusion.values())]
    confusion = [[truth, *(f"{row[name]:,}" for name in named)] for truth, row in result.confusion.items()]
    classes = [[name, f"{rows:,}", *map(share, shares)] for name, rows, *shares in result.classes.rows()]
    types = [
        [name, f"{rows:,}", "no" if unseen else "yes", share(alarm), share(novel)]
        for name, rows, unseen, alarm, novel in result.types.rows()
    ]
    return [
        Grid("Classes", ["Class", "Rows", "Precision", "Recall", "F1"], classes),
        Grid("Confusion", ["True \\ named", *named], confusion),
        Grid("Attack types", ["Type", "Rows", "In training", "Alarms", "Novel"], types),
    ]
