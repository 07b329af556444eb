"""The commands that read traffic. Each loads only what it uses."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import oddwire
from oddwire.cli.notes import note, progress_bar
from oddwire.cli.output_options import Format, FormatOption, ReportFile, ScanFormatOption, TableFile, show_scan
from oddwire.cli.reading import HomeNet, Scheduler, finds_incidents, reads_traffic, scans
from oddwire.errors import OddwireError
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

commands = typer.Typer()


Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Captures, logs and flow exports, plain or compressed; folders; s3://...; - for standard input.",
    ),
]
DEMO_REPORT = "oddwire-demo"


@commands.command()
@reads_traffic
@finds_incidents
@scans
def scan(
    inputs: Inputs,
    output_format: ScanFormatOption = Format.TABLE,
    report: ReportFile = None,
    fail_on: Annotated[
        Severity | None, typer.Option(case_sensitive=False, help="Exit with status 1 on an incident this severe.")
    ] = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Find the incidents in captures, logs and flow exports."""
    with progress_bar() as progress:
        result = oddwire.scan(inputs, report=report, scheduler=scheduler, progress=progress, **options)
    show_scan(result, output_format, report)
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
    table: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="flows, dns, http, tls, logins, alerts, violations, claims, gaps or honeypot."
        ),
    ] = "flows",
    features: Annotated[str | None, typer.Option(metavar="kdd", help="Write KDD's columns for each flow.")] = None,
    labels: Annotated[bool, typer.Option("--labels", help="Keep a labelled log's verdicts, for training.")] = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Write the table of two-way flows, or one of application facts."""
    target = sys.stdout.buffer if output == "-" else output
    with progress_bar() as progress:
        count = oddwire.write_flows(
            inputs,
            target,
            table=table.lower(),
            features=features,
            labels=labels,
            scheduler=scheduler,
            progress=progress,
            **options,
        )
    if output != "-":
        note(f"Wrote {counted(count, 'flow' if table == 'flows' else 'row')} to {output}")


@commands.command()
@reads_traffic
@finds_incidents
@scans
def extract(
    incident: Annotated[str, typer.Argument(metavar="ID", help="An incident's id, or enough of its start.")],
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="The files and folders that were scanned.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A capture, a log, or a table such as .csv.")
    ],
    **options: Any,
) -> None:
    """Write an incident's packets or rows. Give the inputs and options of the scan that found it."""
    with progress_bar() as progress:
        written = oddwire.extract(incident, inputs, output, progress=progress, **options)
    note(f"Wrote {counted(written.records, written.unit)} to {output}")


@commands.command()
def demo(
    output_format: ScanFormatOption = Format.TABLE,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help=f"Write the report here, not to {DEMO_REPORT}.html.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the capture, to try other commands on.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Open the console on a made-up site instead.")] = False,
    port: Annotated[int | None, typer.Option(metavar="N", help="With --serve; by default any free one.")] = None,
) -> None:
    """Scan a made-up office's traffic, with attacks in it, and write its report."""
    from oddwire.api.reporting import free_name

    if serve and (report or save or output_format != Format.TABLE):
        raise OddwireError("--serve takes no option but --port")
    if serve:
        oddwire.serve_demo(port=port or 0)
        return
    if port is not None:
        raise OddwireError("--port goes with --serve")
    result = oddwire.demo(save, report=report)
    show_scan(result, output_format, report)
    if report is None:
        try:
            oddwire.write_report(result, report := free_name(DEMO_REPORT))
            note(f"Wrote the report to {report}")
        except OddwireError as error:  # nobody asked for it, so a read-only folder is no failure
            note(f"warning: {error}")
    if save is None:
        note(f"To try the next steps, keep the capture: oddwire demo --save {result.inputs[0]}")
