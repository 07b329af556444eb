"""Clusters a set of samples."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddwire.errors import OddwireError
from oddwire.similarity.contract import Metric, Rows
from oddwire.similarity.defaults import default_metric
from oddwire.similarity.executables import look_packed
from oddwire.similarity.methods import method_named
from oddwire.similarity.metrics import metric_named
from oddwire.similarity.noise import look_encrypted
from oddwire.similarity.space import CANDIDATES, MOST_IN_SLOW_MATRIX, Grouping, Space
from oddwire.similarity.symbols import are_tokens, lengths
from oddwire.similarity.thresholds import Threshold, automatic
from oddwire.similarity.trees import Linkage

TOO_SHORT, PACKED, ENCRYPTED = "too short", "looks packed", "looks encrypted"


@dataclass(frozen=True)
class Clustering:
    """`members` has a row for each sample, in order: `sample`, `cluster`, `label`, `representative` and `note`."""

    members: pl.DataFrame
    metric: str
    method: str
    threshold: Threshold
    benefit: float | None  # of a quartet tree
    samples: pl.DataFrame  # as given, with each one's `point` in the space
    space: Space
    own_tree: Linkage | None
    bystanders: pl.DataFrame | None = None  # benign samples that came with those sent to decoys

    @property
    def clusters(self) -> pl.DataFrame:
        """Numbered from 1, largest first, each with its `size`, `representative` and commonest `label`."""
        return (
            self.members.drop_nulls("cluster")
            .group_by("cluster")
            .agg(
                size=pl.len(),
                representative=pl.col("sample").filter("representative").first(),
                label=pl.col("label").drop_nulls().mode().min(),
            )
            .sort("cluster")
        )

    def samples_of(self, cluster: int) -> pl.DataFrame:
        """The representative comes first."""
        rows = self.samples.with_columns(self.members["representative"]).filter(self.members["cluster"] == cluster)
        if rows.is_empty():
            raise OddwireError(f"there is no cluster {cluster}")
        return rows.sort("representative", descending=True, maintain_order=True)


def cluster_samples(
    samples: pl.DataFrame, metric: str | None = None, method: str = "upgma", threshold: float | None = None
) -> Clustering:
    """Exact copies count as one sample, and the order of the samples does not matter."""
    distinct, copy_of = _distinct(samples)
    name = metric or default_metric(distinct["content"])
    measure, way = metric_named(name), method_named(method)
    if are_tokens(samples["content"]) and not measure.takes_tokens:
        raise OddwireError(f"the {name} metric is for files, and these samples are traces")
    distinct = _screened(distinct, measure)
    compared = distinct.filter(pl.col("point").is_not_null())
    _check_work(compared["content"], measure, name)
    space = Space.of(compared["content"], measure)
    classes = compared["label"].rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
    chosen = automatic(space, way, classes) if threshold is None else Threshold(threshold, "given")
    found = way.group(space, chosen.value) if len(space) > 1 else Grouping(np.arange(len(space)))
    members = _members(distinct, found.groups, _remoteness(space, found.groups))[copy_of].select(
        samples["sample"],
        "cluster",
        samples["label"],
        pl.col("representative") & pl.col("id").is_first_distinct(),
        "note",
    )
    placed = samples.with_columns(distinct["point"].gather(copy_of))
    return Clustering(members, name, method, chosen, found.benefit, placed, space, found.tree)


def _distinct(samples: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Each distinct content, and each sample's row among them."""
    content = pl.col("content").list.join("\n") if are_tokens(samples["content"]) else pl.col("content")
    keyed = samples.with_columns(id=content.hash().rank("dense") - 1)
    distinct = keyed.group_by("id").agg(pl.first("content"), pl.min("label"), copies=pl.len()).sort("id")
    return distinct, keyed["id"]


def _screened(distinct: pl.DataFrame, metric: Metric) -> pl.DataFrame:
    """Give a `point` to each sample that the metric can judge."""
    contents, sizes = distinct["content"], lengths(distinct["content"])
    signs = {TOO_SHORT: sizes < metric.shortest, PACKED: look_packed(contents), ENCRYPTED: look_encrypted(contents)}
    looks_like_any = (signs[PACKED] | signs[ENCRYPTED]) & (sizes > metric.longest_noise)
    is_compared = pl.Series(~signs[TOO_SHORT] & ~looks_like_any)
    return distinct.with_columns(
        note=pl.coalesce(pl.when(pl.Series(is_shown)).then(pl.lit(note)) for note, is_shown in signs.items()),
        point=pl.when(is_compared).then(is_compared.cum_sum() - 1),
    )


def _check_work(contents: pl.Series, metric: Metric, name: str) -> None:
    in_matrix = min(len(contents), MOST_IN_SLOW_MATRIX)
    pairs = in_matrix * (in_matrix - 1) / 2 + (len(contents) - in_matrix) * CANDIDATES
    if pairs and pairs * np.minimum(lengths(contents), metric.reads).mean() > metric.budget:
        raise OddwireError(
            f"{name} would take over five minutes on {len(contents):,} samples of this size; "
            "give it fewer, or leave out --metric"
        )


def _remoteness(space: Space, groups: Rows) -> pl.Series:
    """How far each sample is from its nearest neighbours in its own group."""
    if len(space) < 2:
        return pl.Series(np.zeros(len(space)))
    rows, distances = space.neighbours
    return pl.Series(np.where(groups[rows] == groups[:, None], distances.clip(max=1), 1).mean(axis=1))


def _members(distinct: pl.DataFrame, groups: Rows, remoteness: pl.Series) -> pl.DataFrame:
    """What was not compared is a group with its own copies alone. Equal scraps may be equal by chance."""
    own = -1 - pl.col("id").cast(pl.Int64)
    rows = distinct.drop("content").with_columns(
        group=pl.lit(pl.Series(groups, dtype=pl.Int64).gather(distinct["point"])).fill_null(own),
        remoteness=remoteness.gather(distinct["point"]),
    )
    size = pl.sum("copies").over("group").cast(pl.Int64)
    joins = (size > 1) & pl.col("note").ne_missing(TOO_SHORT)
    best = pl.col("id").sort_by("copies", "remoteness", "id", descending=[True, False, False]).first().over("group")
    return rows.with_columns(
        cluster=pl.when(joins).then(pl.min("id").over("group") - size * len(rows)).rank("dense").cast(pl.Int64),
        representative=joins & (pl.col("id") == best),
    )
