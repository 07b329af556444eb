"""The commands that ask for labels, and record them."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import oddwire
from oddwire.cli.model_options import ModelFile, Tables
from oddwire.cli.notes import note
from oddwire.cli.output_options import Format, FormatOption
from oddwire.cli.sites import IncidentId, SiteFolder
from oddwire.errors import OddwireError
from oddwire.records.wording import counted

commands = typer.Typer()


@commands.command()
def label(
    site: SiteFolder,
    incident: IncidentId = None,
    verdict: Annotated[str | None, typer.Argument(metavar="[benign|attack]", help="Your verdict.")] = None,
    benign: Annotated[bool, typer.Option("--benign", help="It is harmless.")] = False,
    attack: Annotated[bool, typer.Option("--attack", help="It is an attack.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the incident's latest verdict.")] = False,
    who: Annotated[str | None, typer.Option(metavar="NAME", help="Who says so; else your user name.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", metavar="N", help="How many to propose.")] = 10,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Record a verdict on an incident; its like then follows. With no id, propose what is most worth one."""
    flags = {"benign": benign, "attack": attack, "undo": undo}
    said = {word.lower() for word in (verdict, *(name for name in flags if flags[name])) if word}
    if incident is None and not said:
        _propose(site, count, output_format)
    elif not incident or len(said) != 1:
        raise OddwireError("give an incident's id, and one of benign, attack and --undo")
    else:
        _record(site, incident, said.pop(), who, output_format)


@commands.command()
def propose(
    model: ModelFile,
    data: Tables,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="SHEET", help="A new .csv, .parquet or .jsonl file.")
    ],
    count: Annotated[int, typer.Option("--count", "-n", metavar="N", help="How many rows.")] = 50,
    seed: Annotated[int | None, typer.Option(help="Fixes the random share, which an attacker should not know.")] = None,
) -> None:
    """Write the rows of a table that a model would learn most from, for you to label."""
    sheet = oddwire.propose(model, data, output, count=count, seed=seed)
    note(f"Wrote {counted(len(sheet), 'row')} to {output}. Fill in the column label with normal, attack or its kind,")
    note(f"and repeat the model's train command with --labels {shlex.quote(output)}")


def _record(site: Path, incident: str, word: str, who: str | None, output_format: Format) -> None:
    from oddwire.outputs.json_lines import as_json

    undone = word == "undo"
    verdict = oddwire.unlabel(site, incident) if undone else oddwire.label(site, incident, word, who=who)
    if output_format is Format.JSON:
        print(as_json({name: value for name, value in vars(verdict).items() if name != "findings"}))
    note(f"{'Undid' if undone else 'Recorded'}: {verdict}")
    if not (undone or verdict.attack) and any(finding.unmistakable for finding in verdict.findings):
        note("It is unmistakable, so its like will still alert; oddwire allow hides that too.")


def _propose(site: Path, count: int, output_format: Format) -> None:
    from oddwire.outputs.json_lines import as_json
    from oddwire.outputs.terminal import print_proposal

    for incident, reason in (proposals := oddwire.proposals(site, count)):
        if output_format is Format.JSON:
            print(as_json({"id": incident.id, **vars(incident), "reason": reason}))
        else:
            print_proposal(incident, reason)
    answer = f"Answer with: oddwire label ID benign|attack --site {shlex.quote(str(site))}"
    note(answer if proposals else "No incident awaits a verdict.")
