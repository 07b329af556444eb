"""The command that serves the console."""

from typing import Annotated

import typer

import oddwire
from oddwire.cli.sites import SiteFolder
from oddwire.console import DEFAULT_PORT

commands = typer.Typer()


@commands.command()
def serve(
    site: SiteFolder,
    port: Annotated[int, typer.Option(metavar="N", help="On 127.0.0.1; 0 takes any free one.")] = DEFAULT_PORT,
    browser: Annotated[bool, typer.Option("--browser", help="Open it in a browser.")] = False,
) -> None:
    """Serve the web console: the live queue, triage, hosts and the promise."""
    oddwire.serve(site, port=port, browser=browser)
