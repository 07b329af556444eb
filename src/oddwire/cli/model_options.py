"""The options that several of the commands on models share."""

from typing import Annotated, Any

import typer

MODELS = (
    "default, boosting, logistic, sgd, forest, knn, svm, neural, naive-bayes, bayes-net, c45; "
    "from normal rows alone: strangeness, isolation-forest, one-class-svm, negative-selection"
)


def _in_panel(panel: str, metavar: str | None, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel)


Tables = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...",
        help="CSV, ARFF, Parquet, workbooks, flow logs or samples, plain or compressed; - for standard input.",
    ),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A file that train or calibrate wrote.")]
NewModel = Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Rate = Annotated[
    float | None,
    typer.Option(metavar="RATE", help="The share of normal rows that may raise an alarm; 0.01 unless set before."),
]
Costs = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A cost matrix with true classes as rows, or kdd. KDD's classes get KDD's."),
]
Folds = Annotated[int, typer.Option(help="Folds of the cross-validation.")]
Seed = Annotated[int, typer.Option(help="Decides the splits and the fit.")]

Label = Annotated[str | None, _in_panel("Table", "COLUMN", "The label column, if its name does not give it away.")]
Normal = Annotated[str | None, _in_panel("Table", "CLASS", "The normal class, if it is not normal or benign.")]
Classes = Annotated[
    str, _in_panel("Table", "SCHEME", "families (KDD's attacks become its families), original or binary.")
]
Drop = Annotated[list[str] | None, _in_panel("Table", "COLUMN", "Do not use this column. May repeat.")]
Keep = Annotated[list[str] | None, _in_panel("Table", "COLUMN", "Use this id, address or time after all. May repeat.")]
Categorical = Annotated[list[str] | None, _in_panel("Table", "COLUMN", "Its numbers are codes. May repeat.")]

Kind = Annotated[
    str | None,
    _in_panel(
        "Samples", "KIND", "streams, requests, files, traces, trace, lines, reports or table; by default recognised."
    ),
]
Text = Annotated[list[str] | None, _in_panel("Samples", "COLUMN", "Take this column's text as the sample. May repeat.")]
Labels = Annotated[
    str | None, _in_panel("Samples", "FILE", "A name and a label on each line, or a label for each trace.")
]

Select = Annotated[str | None, _in_panel("Fit", "METHOD", "Select features by rfe, chi2 or mutual-information.")]
Features = Annotated[int | None, _in_panel("Fit", "N", "How many features --select keeps; by default half.")]
Polynomial = Annotated[
    bool, typer.Option("--polynomial", help="Add the product of each pair of numbers.", rich_help_panel="Fit")
]
RemoveOutliers = Annotated[float, _in_panel("Fit", "SHARE", "Leave the strangest rows of each class out of the fit.")]
Rare = Annotated[str, _in_panel("Fit", "METHOD", "For rare classes: keep, weight, oversample, merge or drop.")]
RareBelow = Annotated[int, _in_panel("Fit", "ROWS", "A class with fewer distinct rows is rare.")]
CalibrationShare = Annotated[float, _in_panel("Fit", "SHARE", "The rows that calibrate the model, and are not fitted.")]
Tune = Annotated[str | None, _in_panel("Fit", "GOAL", "Search the settings for precision, recall or cost.")]
Unlabelled = Annotated[list[str] | None, _in_panel("Fit", "DATA", "Self-train on these rows too. May repeat.")]
Sheets = Annotated[
    list[str] | None, _in_panel("Fit", "SHEET", "Rows from propose with your labels, or samples' labels.")
]
AuditLabels = Annotated[
    bool,
    typer.Option("--audit-labels", help="List rows whose labels look wrong, and omit them.", rich_help_panel="Fit"),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="A setting of the model; NAME=A,B for --tune.", rich_help_panel="Fit"
    ),
]
