"""The command that groups samples."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import oddwire
from oddwire.errors import OddwireError
from oddwire.similarity.methods import METHODS
from oddwire.similarity.metrics import METRICS

commands = typer.Typer()
ClusterFormat = StrEnum("ClusterFormat", ["table", "json", "newick", "suricata", "yara"])


@commands.command()
def cluster(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Captures, any files, traces; folders.")],
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{', '.join(METRICS)}. By default, what suits the samples.")
    ] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{', '.join(METHODS)}.")] = "upgma",
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="DISTANCE", help="How far apart alike samples may be, from 0 to 1. By default it is chosen."
        ),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind", metavar="KIND", help="streams, requests, files, traces, lines or reports, if not as recognised."
        ),
    ] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="FILE", help="Labels, from which to choose the threshold.")
    ] = None,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take only what was sent to this site's decoys.")
    ] = None,
    output_format: Annotated[
        ClusterFormat, typer.Option("--format", case_sensitive=False, help="The groups, their tree, or rules for them.")
    ] = ClusterFormat.table,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with a map and a tree.")
    ] = None,
    benign: Annotated[list[str] | None, typer.Option(metavar="INPUT", help="Samples that no rule may match.")] = None,
    only: Annotated[int | None, typer.Option(metavar="N", help="Make a rule for this cluster alone.")] = None,
) -> None:
    """Group payloads, files or traces that are alike."""
    from oddwire.outputs.cluster_rules import LANGUAGES
    from oddwire.outputs.cluster_text import print_clustering
    from oddwire.outputs.json_lines import as_lines

    if output_format not in LANGUAGES and (benign or only is not None):
        raise OddwireError("--benign and --only go with --format suricata or --format yara")
    result = oddwire.cluster(
        inputs, metric=metric, method=method, threshold=threshold, kind=kind, labels=labels, site=site, report=report
    )
    if output_format is ClusterFormat.table:
        print_clustering(result)
    elif output_format is ClusterFormat.json:
        print(as_lines(result.members.iter_rows(named=True)), end="")
    elif output_format is ClusterFormat.newick:
        print(oddwire.newick(result), end="")
    else:
        print(oddwire.cluster_rules(result, output_format, benign=benign, only=only), end="")
