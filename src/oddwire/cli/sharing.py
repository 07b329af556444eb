"""The commands by which sites warn each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

import oddwire
from oddwire.cli.notes import note
from oddwire.cli.sites import SiteFolder
from oddwire.errors import OddwireError, printable
from oddwire.records.wording import counted

commands = typer.Typer(no_args_is_help=True, help="Exchange signed warnings with other sites, in files.")


def _note_left_out(reasons: Mapping[str, int]) -> None:
    for reason, count in reasons.items():
        note(f"Left out {counted(count, 'indicator')}: {reason}.")


@commands.command()
def key(site: SiteFolder) -> None:
    """Print the public key by which peers name this site."""
    print(oddwire.public_key(site))


@commands.command()
def export(
    site: SiteFolder, output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The bundle.")]
) -> None:
    """Write what attack verdicts blame as a signed STIX bundle, with nothing of your own network in it."""
    shared = oddwire.export_warnings(site, output)
    note(f"Wrote {counted(len(shared.indicators), 'indicator')} to {output}")
    _note_left_out(shared.left_out)


@commands.command("import")
def import_(
    site: SiteFolder,
    bundles: Annotated[list[Path], typer.Argument(metavar="FILE...", help="What your peers exported.")],
) -> None:
    """Take each peer's bundle in place of its last one."""
    refusals = []
    for bundle in bundles:  # one peer's bad file must not hold up the others
        try:
            shared = oddwire.import_warnings(site, bundle)
        except OddwireError as error:
            refusals.append(str(error))
        else:
            note(f"Took {counted(len(shared.indicators), 'indicator')} from {shared.peer}.")
            _note_left_out(shared.left_out)
    if refusals:
        raise OddwireError("; ".join(dict.fromkeys(refusals)))


@commands.command()
def peers(site: SiteFolder) -> None:
    """Show each peer's weight, and the verdicts behind it."""
    for peer in (named := oddwire.peers(site)):
        sent = f"{counted(len(peer.indicators), 'indicator')} of {peer.issued:%Y-%m-%d}" if peer.issued else "no bundle"
        record = f"verdicts agreed on {peer.agreed:,} and disagreed on {peer.disagreed:,}"
        print(printable(f"{peer.name}: weight {peer.weight:.2f}, {sent}; {record}"))
    if not named:
        note("The settings name no [peers].")
