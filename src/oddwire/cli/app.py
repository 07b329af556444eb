"""Gathers the commands."""

from typing import Annotated

import typer

import oddwire
from oddwire.cli import (
    clustering,
    console,
    health,
    labels,
    learning,
    models,
    samples,
    searching,
    sharing,
    sites,
    traffic,
    watching,
)

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
app.add_typer(traffic.commands)
app.add_typer(watching.commands)
app.add_typer(sites.commands)
app.add_typer(searching.commands)
app.add_typer(sharing.commands, name="share")
app.add_typer(health.commands)
app.add_typer(console.commands)
app.add_typer(learning.commands)
app.add_typer(labels.commands)
app.add_typer(models.commands)
app.add_typer(samples.commands)
app.add_typer(clustering.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"oddwire {oddwire.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find intrusions in network traffic, and answer with a few ranked, explained incidents."""
