"""The command that writes streams out as samples."""

from typing import Annotated

import typer

import oddwire
from oddwire.cli import model_options as option
from oddwire.cli.notes import note
from oddwire.records.wording import counted

commands = typer.Typer()


@commands.command()
def streams(
    inputs: Annotated[list[str], typer.Argument(metavar="CAPTURE...", help="Captures, or folders of them.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write the files.")],
    requests: Annotated[bool, typer.Option("--requests", help="Only what the client sent.")] = False,
    labels: option.Labels = None,
) -> None:
    """Write the first KB of each stream to a file that only you can read."""
    count = oddwire.write_streams(inputs, output, requests=requests, labels=labels)
    note(f"Wrote {counted(count, 'distinct stream')} to {output}")
