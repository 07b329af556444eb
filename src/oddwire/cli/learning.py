"""The commands that teach a site, and say what it has learnt."""

from typing import Annotated, Any

import typer

import oddwire
from oddwire.cli.notes import progress_bar
from oddwire.cli.output_options import Format, FormatOption
from oddwire.cli.reading import HomeNet, reads_traffic
from oddwire.cli.sites import SiteFolder
from oddwire.cli.traffic import Inputs
from oddwire.records.wording import counted

commands = typer.Typer()


@commands.command()
@reads_traffic
def learn(
    inputs: Inputs,
    site: SiteFolder,
    home_net: HomeNet = None,
    accept_change: Annotated[
        bool, typer.Option("--accept-change", help="Take in the hours that were held back after an abrupt change.")
    ] = False,
    **options: Any,
) -> None:
    """Learn or extend a network's baseline, from its ordinary traffic."""
    from oddwire.outputs.changes import change_lines
    from oddwire.outputs.promises import site_status
    from oddwire.outputs.terminal import labelled, print_headings, print_parts

    with progress_bar() as progress:
        learnt = oddwire.learn(
            inputs, site=site, home_net=home_net or (), accept_change=accept_change, progress=progress, **options
        )
    print_parts(labelled([*site_status(learnt.status), *change_lines(learnt.changes, learnt.status.changes)]))
    if learnt.screened:
        print(f"\nLeft out {counted(len(learnt.screened), 'incident')} that would alert with no baseline:")
        print_headings(learnt.screened)
        print("If one is routine here, say so with: oddwire label ID benign --site DIR")


@commands.command()
def status(site: SiteFolder, output_format: FormatOption = Format.TABLE) -> None:
    """Show a site's baselines, and its alerts beside its budget."""
    _print_status(oddwire.status(site), output_format)


@commands.command()
def rollback(
    baseline: Annotated[int, typer.Argument(metavar="N", help="As oddwire status lists them; 0 for none.")],
    site: SiteFolder,
) -> None:
    """Return to an earlier baseline, or again to a later one."""
    _print_status(oddwire.roll_back(site, baseline), Format.TABLE)


def _print_status(result: "oddwire.Status", output_format: Format) -> None:
    if output_format is Format.JSON:
        from oddwire.outputs.json_lines import as_json

        print(as_json(result))
    else:
        from oddwire.outputs.changes import change_lines
        from oddwire.outputs.promises import lessons, site_status
        from oddwire.outputs.terminal import labelled, print_parts

        print_parts(labelled([*site_status(result), *change_lines(result.changes, result.changes), *lessons(result)]))
