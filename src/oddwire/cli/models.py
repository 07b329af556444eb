"""The commands on labelled tables and their models. Each loads only what it uses."""

import sys
from typing import Annotated, Any

import typer

import oddwire
from oddwire.cli import model_options as option
from oddwire.cli.notes import note
from oddwire.cli.output_options import Format, FormatOption, TableFile
from oddwire.cli.reading import Scheduler
from oddwire.errors import OddwireError, printable
from oddwire.records.wording import counted

commands = typer.Typer()


@commands.command()
def train(
    data: option.Tables,
    output: option.NewModel,
    model: Annotated[str, typer.Option(metavar="NAME", help=f"{option.MODELS}.")] = "default",
    false_alarm_rate: option.Rate = None,
    label: option.Label = None,
    normal: option.Normal = None,
    classes: option.Classes = "families",
    drop: option.Drop = None,
    keep: option.Keep = None,
    categorical: option.Categorical = None,
    kind: option.Kind = None,
    text: option.Text = None,
    settings: option.Settings = None,
    tune: option.Tune = None,
    folds: option.Folds = 3,
    costs: option.Costs = None,
    select: option.Select = None,
    features: option.Features = None,
    polynomial: option.Polynomial = False,
    remove_outliers: option.RemoveOutliers = 0.0,
    rare: option.Rare = "keep",
    rare_below: option.RareBelow = 100,
    unlabelled: option.Unlabelled = None,
    labels: option.Sheets = None,
    audit_labels: option.AuditLabels = False,
    calibration_share: option.CalibrationShare = 0.25,
    seed: option.Seed = 0,
) -> None:
    """Fit and calibrate a model on a labelled table, or on samples."""
    options = _given(locals(), settings=dict(map(_setting, settings or ())))
    from oddwire.outputs.model_text import print_model

    print_model(oddwire.train(**options))
    note(f"Wrote the model to {output}")


@commands.command()
def predict(
    model: option.ModelFile,
    data: option.Tables,
    output: TableFile = "-",
    false_alarm_rate: option.Rate = None,
    false_discovery_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="Instead, the share of the alarms that may be false.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say which features made each alarm strange.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Judge each row of a table: one row out for each row in, in order."""
    counts = oddwire.write_predictions(**_given(locals(), output=sys.stdout.buffer if output == "-" else output))
    found = f"{counted(counts['alarm'], 'alarm')} ({counts['novel']:,} novel) in {counted(counts['rows'], 'row')}"
    note(found if output == "-" else f"{found}; wrote them to {output}")


@commands.command()
def evaluate(
    model: option.ModelFile,
    data: option.Tables,
    output_format: FormatOption = Format.TABLE,
    report: Annotated[str | None, typer.Option(metavar="FILE.html", help="Write a report with plots.")] = None,
    false_alarm_rate: option.Rate = None,
    costs: option.Costs = None,
    prevalence: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Give the precision if this share of rows were attacks.")
    ] = None,
    label: option.Label = None,
    labels: option.Labels = None,
) -> None:
    """Measure a model on a labelled table, or on samples."""
    evaluation = oddwire.evaluate(**_given(locals()))
    from oddwire.outputs.model_text import evaluation_json, print_evaluation

    if output_format is Format.JSON:
        print(evaluation_json(evaluation))
    else:
        print_evaluation(evaluation)
    if report:
        note(f"Wrote the report to {report}")


@commands.command()
def compare(
    data: option.Tables,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME", help=f"May repeat; by default six. {option.MODELS}.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
    rank_by: Annotated[
        str, typer.Option(metavar="FIGURE", help="accuracy, recall, precision, roc_auc, macro_f1 or cost.")
    ] = "accuracy",
    folds: option.Folds = 5,
    false_alarm_rate: option.Rate = None,
    costs: option.Costs = None,
    label: option.Label = None,
    normal: option.Normal = None,
    classes: option.Classes = "families",
    drop: option.Drop = None,
    keep: option.Keep = None,
    categorical: option.Categorical = None,
    kind: option.Kind = None,
    text: option.Text = None,
    labels: option.Labels = None,
    select: option.Select = None,
    features: option.Features = None,
    rare: option.Rare = "keep",
    rare_below: option.RareBelow = 100,
    seed: option.Seed = 0,
) -> None:
    """Rank models by cross-validation on the same folds."""
    ranking = oddwire.compare(**_given(locals(), models=",".join(models or ()).replace(",", " ").split()))
    from oddwire.outputs.model_text import print_ranking

    if output_format is Format.JSON:
        print(ranking.write_ndjson(), end="")
    else:
        print_ranking(ranking)


@commands.command()
def calibrate(
    model: option.ModelFile,
    data: option.Tables,
    output: option.NewModel,
    false_alarm_rate: option.Rate = None,
    label: option.Label = None,
    labels: option.Labels = None,
) -> None:
    """Recalibrate a model's alarms on new normal rows."""
    fitted = oddwire.calibrate(**_given(locals()))
    from oddwire.outputs.model_text import promise

    print(promise(fitted))
    note(f"Wrote the model to {output}")


@commands.command()
def describe(
    model: option.ModelFile,
    rules: Annotated[bool, typer.Option("--rules", help="Print a c45 model as rules instead.")] = False,
    suspects: Annotated[
        bool, typer.Option("--suspects", help="List the rows that its audit left out, as CSV.")
    ] = False,
) -> None:
    """Say what a model was trained on and what it promises."""
    from oddwire.outputs.model_text import print_model

    if rules:
        print(*map(printable, oddwire.rules(model)), sep="\n")
    elif suspects:
        from oddwire.outputs.tables import write_csv

        if not (found := oddwire.load_model(model).suspects):
            raise OddwireError(f"{model} was trained without --audit-labels")
        write_csv([table := found.table()], table.schema, sys.stdout.buffer)
    else:
        print_model(oddwire.load_model(model))


def _given(arguments: dict[str, Any], **parsed: Any) -> dict[str, Any]:
    """A command's arguments have the names of its function's. Those that are not given keep its defaults."""
    return {
        name: value for name, value in (arguments | parsed).items() if value is not None and name != "output_format"
    }


def _setting(text: str) -> tuple[str, str | list[str]]:
    name, _, value = text.partition("=")
    if not value:
        raise OddwireError(f"write a setting as NAME=VALUE, not as {text!r}")
    return name.strip(), value.split(",") if "," in value else value
