"""The command that checks on a sensor."""

from enum import StrEnum
from importlib import import_module
from typing import Annotated

import typer

import oddwire
from oddwire.cli.sites import SiteFolder

commands = typer.Typer()


class HealthFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    PROMETHEUS = "prometheus"


@commands.command()
def health(
    site: SiteFolder,
    output_format: Annotated[
        HealthFormat,
        typer.Option("--format", case_sensitive=False, help="A table for people; the others for programs."),
    ] = HealthFormat.TABLE,
) -> None:
    """Check on a site's sensor. The status is 0 if it is healthy, and 1 if not."""
    checkup = oddwire.health(site)
    if output_format is HealthFormat.JSON:
        import msgspec

        print(msgspec.json.encode(checkup).decode())
    else:
        module = "health" if output_format is HealthFormat.TABLE else output_format
        print(import_module(f"oddwire.outputs.{module}").render(checkup), end="")
    raise typer.Exit(0 if checkup.healthy else 1)
