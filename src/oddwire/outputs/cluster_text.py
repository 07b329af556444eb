"""A clustering in words, on standard output and in its report."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from rich.text import Text

from oddwire.outputs.terminal import Labelled, print_parts
from oddwire.records.wording import counted, listed
from oddwire.similarity.clustering import ENCRYPTED, PACKED, TOO_SHORT, Clustering
from oddwire.similarity.scoring import f_measure
from oddwire.similarity.shared import shared_runs

MOST_PRINTED, MOST_RUNS, MOST_BYTES, MOST_TOKENS = 20, 3, 64, 10
SOURCES = {"given": "as given", "labels": "chosen from the labels' ROC", "distances": "chosen from the distances"}


class Card(NamedTuple):
    cluster: int
    title: str
    members: pl.DataFrame
    lines: list[tuple[str, str]]
    shared: list[str]


def quoted(content: bytes | list[str]) -> str:
    if isinstance(content, bytes):
        return repr(content[:MOST_BYTES])[1:] + "..." * (len(content) > MOST_BYTES)
    return " ".join(token[:MOST_BYTES] for token in content[:MOST_TOKENS]) + " ..." * (len(content) > MOST_TOKENS)


def headlines(result: Clustering) -> list[tuple[str, str]]:
    members, (threshold, source) = result.members, result.threshold
    alone, clusters = members["cluster"].null_count(), members["cluster"].drop_nulls().n_unique()
    lines = [
        ("Found", f"{counted(clusters, 'cluster')} in {counted(len(members), 'sample')}, of which {alone:,} join none"),
        ("Method", f"{result.method} on the {result.metric} metric"),
        ("Threshold", f"{threshold:g}, {SOURCES[source]}"),
    ]
    if result.benefit is not None:
        lines.append(("Benefit", f"{result.benefit:.3f}, where 1 is a tree that agrees with every quartet"))
    if members["label"].drop_nulls().n_unique() > 1:
        lines.append(("F-measure", f"{f_measure(members):.3f} against the labels"))
    notes = {
        TOO_SHORT: ("Too short", f"left out, since the metric needs {result.space.metric.shortest:,} bytes or tokens"),
        PACKED: ("Packed", "executables whose code is hidden, so that their versions cannot be matched"),
        ENCRYPTED: (
            "Encrypted",
            "they look random; only bytes in clear, or copied whole, can match",
        ),
    }
    for note, (label, meaning) in notes.items():
        if count := int((members["note"] == note).sum()):
            lines.append((label, f"{counted(count, 'sample')}: {meaning}"))
    return lines


def cards(result: Clustering, most: int, runs: int) -> Iterator[Card]:
    for cluster, size, representative, _ in result.clusters.head(most).iter_rows():
        members = result.samples_of(cluster)
        distinct, lines = members["content"].n_unique(), [("Example", representative)]
        if counts := members.drop_nulls("label").group_by("label").len().sort(-pl.col("len").cast(int), "label").rows():
            lines.append(("Labels", listed([f"{label} ({count:,})" for label, count in counts], len(counts))))
        title = f"Cluster {cluster}: {counted(size, 'sample')}" + f", {distinct:,} distinct" * (distinct < size)
        shared = sorted(shared_runs(members["content"])[:runs])
        yield Card(cluster, title, members, lines, [quoted(run.content) for run in shared])


def print_clustering(result: Clustering) -> None:
    print_parts(Labelled(headlines(result)))
    for card in cards(result, MOST_PRINTED, MOST_RUNS):
        shared = [("" if at else "Shared", run) for at, run in enumerate(card.shared or ["no run of any length"])]
        print_parts("", Text(card.title, "bold"), Labelled([*card.lines, *shared], indent=2))
    if (rest := len(result.clusters) - MOST_PRINTED) > 0:
        print(f"\n{counted(rest, 'smaller cluster')} not shown; --format json lists every sample.")
