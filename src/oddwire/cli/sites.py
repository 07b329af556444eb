"""The commands on a site's incidents and its allow-list."""

from pathlib import Path
from typing import Annotated, Any

import typer

import oddwire
from oddwire.cli.notes import note
from oddwire.cli.output_options import Format, ReportFile, ScanFormatOption, show_scan
from oddwire.errors import OddwireError, printable
from oddwire.records.wording import counted

commands = typer.Typer()

SiteFolder = Annotated[Path, typer.Option("--site", metavar="DIR", help="The site's folder.")]
IncidentId = Annotated[str | None, typer.Argument(metavar="[ID]", help="An incident's id, or enough of its start.")]


def _scope(metavar: str, help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_text, rich_help_panel="Scope")


@commands.command()
def history(
    site: SiteFolder,
    incident: IncidentId = None,
    allowed: Annotated[bool, typer.Option("--allowed", help="Show those that the allow-list hides.")] = False,
    output_format: ScanFormatOption = Format.TABLE,
    report: ReportFile = None,
) -> None:
    """Show the incidents that a site has kept."""
    kept = oddwire.overview(site, incident, allowed=allowed)
    if report:
        oddwire.write_report(kept, report)
    show_scan(kept, output_format, report)


@commands.command()
def allow(
    site: SiteFolder,
    incident: IncidentId = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is harmless.")] = "",
    expires: Annotated[str, typer.Option(metavar="WHEN", help="A date, a span such as 30d, or never.")] = "90d",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would hide.")] = False,
    remove: Annotated[int | None, typer.Option(metavar="N", help="Remove that entry of the list.")] = None,
    kind: Annotated[str | None, _scope("KIND", "Such as port_scan.", "--kind")] = None,
    host: Annotated[str | None, _scope("ADDRESS", "At either end.")] = None,
    network: Annotated[str | None, _scope("CIDR", "At either end.")] = None,
    source: Annotated[str | None, _scope("CIDR", "The side that opens the connections.")] = None,
    target: Annotated[str | None, _scope("CIDR", "The other side.")] = None,
    domain: Annotated[str | None, _scope("NAME", "With its subdomains.")] = None,
    sid: Annotated[int | None, _scope("N", "A rule's id.")] = None,
    port: Annotated[int | None, _scope("N", "The target's port.")] = None,
) -> None:
    """Hide harmless traffic from past and future incidents. With no id or scope, show the allow-list."""
    scope: dict[str, Any] = {"kind": kind, "domain": domain, "sid": sid, "port": port}
    scope |= {"host": host, "network": network, "source": source, "target": target}
    adds = incident or reason or any(value is not None for value in scope.values())
    if remove is not None and (adds or dry_run):
        raise OddwireError("--remove takes no option but --site")
    if remove is not None:
        note(f"Removed: {oddwire.disallow(site, remove)}")
    elif adds:
        from oddwire.outputs.terminal import print_headings

        added, hides = oddwire.allow(site, incident, reason=reason, expires=expires, dry_run=dry_run, **scope)
        for entry in added:
            print(printable(f"{'Would allow' if dry_run else 'Allowed'} {entry}"))
        print(f"That {'would hide' if dry_run else 'hides'} findings of {counted(len(hides), 'past incident')}.")
        print_headings(hides)
    elif entries := oddwire.allowances(site):
        for number, entry in enumerate(entries, 1):
            print(printable(f"{number}. {'(expired) ' if entry.expired else ''}{entry}"))
    else:
        note("The allow-list is empty.")
