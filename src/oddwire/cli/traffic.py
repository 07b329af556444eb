"""The commands that read traffic. Each loads only what it uses."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import oddwire
from oddwire.cli.notes import note, progress_bar
from oddwire.cli.output_options import Format, FormatOption, TableFile
from oddwire.cli.reading import reads_traffic
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

commands = typer.Typer()


Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...", help="Captures, logs and flow exports, plain or compressed; folders; - for standard input."
    ),
]
HomeNet = Annotated[
    list[str] | None, typer.Option(metavar="CIDR", help="Your own networks, in place of those inferred. May repeat.")
]


@commands.command()
@reads_traffic
def scan(
    inputs: Inputs,
    output_format: FormatOption = Format.TABLE,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use this site's settings, and keep the incidents there.")
    ] = None,
    home_net: HomeNet = None,
    rules: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Suricata or Snort rules, or a folder of them. May repeat."),
    ] = None,
    indicators: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A list of addresses, networks, domains or JA4s. May repeat."),
    ] = None,
    rule_var: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a variable of the rules. May repeat.")
    ] = None,
    fail_on: Annotated[
        Severity | None, typer.Option(case_sensitive=False, help="Exit with status 1 on an incident this severe.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also judge each flow with a model trained on flows.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="The share of normal flows on which the model may alarm.")
    ] = None,
    **options: Any,
) -> None:
    """Find the incidents in captures, logs and flow exports."""
    with progress_bar() as progress:
        result = oddwire.scan(
            inputs,
            site=site,
            home_net=home_net or (),
            rules=rules or (),
            indicators=indicators or (),
            rule_variables={name: value for name, _, value in (text.partition("=") for text in rule_var or ())},
            model=model,
            false_alarm_rate=false_alarm_rate,
            progress=progress,
            **options,
        )
    _print_scan(result, output_format)
    if fail_on and any(incident.severity.rank >= fail_on.rank for incident in result):
        raise typer.Exit(1)


@commands.command()
@reads_traffic
def inspect(
    inputs: Inputs, output_format: FormatOption = Format.TABLE, home_net: HomeNet = None, **options: Any
) -> None:
    """Say what is in the input, what was skipped, and what cannot be seen from it."""
    with progress_bar() as progress:
        result = oddwire.inspect(inputs, home_net=home_net or (), progress=progress, **options)
    if output_format is Format.JSON:
        from oddwire.outputs.json_lines import as_json

        print(as_json(result))
    else:
        from oddwire.outputs.terminal import print_inspection

        print_inspection(result)


@commands.command()
@reads_traffic
def flows(
    inputs: Inputs,
    output: TableFile = "-",
    table: Annotated[str, typer.Option(metavar="NAME", help="flows, dns, http, tls, logins or alerts.")] = "flows",
    features: Annotated[str | None, typer.Option(metavar="kdd", help="Write KDD's columns for each flow.")] = None,
    labels: Annotated[bool, typer.Option("--labels", help="Keep a labelled log's verdicts, for training.")] = False,
    **options: Any,
) -> None:
    """Write the table of two-way flows, or one of application facts."""
    target = sys.stdout.buffer if output == "-" else output
    with progress_bar() as progress:
        count = oddwire.write_flows(
            inputs, target, table=table.lower(), features=features, labels=labels, progress=progress, **options
        )
    if output != "-":
        note(f"Wrote {counted(count, 'flow' if table == 'flows' else 'row')} to {output}")


@commands.command()
def demo(
    output_format: FormatOption = Format.TABLE,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the capture, to try other commands on.")
    ] = None,
) -> None:
    """Scan a made-up office's traffic, with attacks in it."""
    _print_scan(oddwire.demo(save), output_format)


def _print_scan(result: "oddwire.Scan", output_format: Format) -> None:
    if output_format is Format.JSON:
        from oddwire.outputs.json_lines import as_json

        for incident in result:
            print(as_json(incident))
    else:
        from oddwire.outputs.terminal import print_scan

        print_scan(result)
