"""The command that searches a site's flows."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import oddwire
from oddwire.cli.notes import note
from oddwire.cli.sites import SiteFolder
from oddwire.records.wording import counted

commands = typer.Typer()

MOST_SHOWN = 100


@commands.command()
def search(
    site: SiteFolder,
    host: Annotated[str | None, typer.Option(metavar="CIDR", help="An address or a network, at either end.")] = None,
    peer: Annotated[str | None, typer.Option(metavar="CIDR", help="The same, at the other end.")] = None,
    name: Annotated[str | None, typer.Option(metavar="DOMAIN", help="The server's whole name.")] = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="The server's port.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2030-12-31T08:00; UTC by default.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Flows that started before then.")] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help=f"The latest N. By default {MOST_SHOWN}, or all with -o.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .parquet, .csv, .jsonl or .arff file; - prints CSV."),
    ] = None,
) -> None:
    """Find flows among those that a site has kept, the latest first."""
    from oddwire.outputs.files import whole_file
    from oddwire.outputs.tables import write_csv, writer_for

    shown = limit or MOST_SHOWN
    write = writer_for(Path(output)) if output and output != "-" else write_csv
    flows = oddwire.search(
        site, host=host, peer=peer, name=name, port=port, since=since, until=until, limit=limit if output else shown + 1
    )
    batches = flows.iter_slices() if len(flows) else [flows]
    if output == "-":
        write(batches, flows.schema, sys.stdout.buffer)
    elif output:
        with whole_file(Path(output)) as file:
            write(batches, flows.schema, file)
        note(f"Wrote {counted(len(flows), 'flow')} to {output}")
    elif flows.is_empty():
        note("The site has no such flow.")
    else:
        from oddwire.outputs.flow_text import print_flows

        print_flows(flows.head(shown))
        if len(flows) > shown:
            note("There are earlier flows; --limit N shows more, and -o FILE writes all.")
