"""The commands that teach a site, and say what it has learnt."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import oddwire
from oddwire.cli.notes import progress_bar
from oddwire.cli.output_options import Format, FormatOption
from oddwire.cli.reading import Detect, HomeNet, Scheduler, reads_traffic
from oddwire.cli.sites import SiteFolder
from oddwire.cli.traffic import Inputs
from oddwire.records.wording import counted

MOST_SUSPECTS = 15

commands = typer.Typer()


@commands.command()
@reads_traffic
def learn(
    inputs: Inputs,
    site: SiteFolder,
    home_net: HomeNet = None,
    detect: Detect = None,
    accept_change: Annotated[
        bool, typer.Option("--accept-change", help="Take in the hours that were held back after an abrupt change.")
    ] = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Learn or extend a network's baseline, from its ordinary traffic."""
    from oddwire.outputs.changes import change_lines
    from oddwire.outputs.promises import site_status
    from oddwire.outputs.terminal import Labelled, print_parts

    with progress_bar() as progress:
        learnt = oddwire.learn(
            inputs,
            site=site,
            home_net=home_net or (),
            detect=detect or (),
            accept_change=accept_change,
            scheduler=scheduler,
            progress=progress,
            **options,
        )
    print_parts(Labelled([*site_status(learnt.status), *change_lines(learnt.changes, learnt.status.changes)]))
    if learnt.screened:
        print(f"\nLeft out {counted(len(learnt.screened), 'incident')} that would alert with no baseline:")
        _print_each_sort(learnt.screened)
        print(f"These will go on alerting. If one is routine here, its like sinks after: {_label('benign', site)}")
        if any(finding.unmistakable for incident in learnt.screened for finding in incident.findings):
            print("Some are too strong to follow a verdict. Those need: oddwire allow ID --site DIR --reason TEXT")
    if learnt.suspects:
        print("\nNo detector names these, but they would have alerted, as a few do by chance:")
        _print_each_sort(learnt.suspects, MOST_SUSPECTS)
        print(f"An attack among them raises the threshold until you say: {_label('attack', site)}")


def _label(verdict: str, site: Path) -> str:
    return shlex.join(["oddwire", "label", "ID", verdict, "--site", str(site)])


def _print_each_sort(incidents: Sequence["oddwire.Incident"], most: int | None = None) -> None:
    """A nightly job is shown once."""
    from oddwire.baseline.likeness import likenesses
    from oddwire.outputs.terminal import Labelled, print_headings, print_parts

    sorts = defaultdict(list)
    for incident in incidents:
        sorts[likenesses(incident.findings[0])[0]].append(incident)
    for first, *others in [*sorts.values()][:most]:
        print_headings([first])
        print_parts(Labelled([("  ", first.summary + f" And {len(others):,} more like it." * bool(others))]))
    if most and len(sorts) > most:
        print(f"  and {len(sorts) - most:,} less strange, which oddwire history lists")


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
        from oddwire.outputs.terminal import Labelled, print_parts

        print_parts(Labelled([*site_status(result), *change_lines(result.changes, result.changes), *lessons(result)]))
