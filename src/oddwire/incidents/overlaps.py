"""One attack may trip several detectors. Episodes that are about the same traffic become one incident."""

from collections.abc import Iterable, Sequence

import polars as pl

from oddwire.records.activity import activity_of
from oddwire.records.incidents import ACTIVITY_KEYS, HIT_KINDS, Incident

SAME_TRAFFIC = 0.8  # of an episode's flows
PAIR_KEYS = ("one_end", "other_end", "window")


def joined(episodes: Sequence[Incident]) -> Iterable[list[Incident]]:
    """Gather each episode, given the most telling first, under an earlier one that explains it."""
    if len(episodes) < 2:
        return [[episode] for episode in episodes]
    episodes = sorted(episodes, key=lambda episode: episode.kind in HIT_KINDS)  # a behaviour gives the incident its id
    leads = list(range(len(episodes)))
    for later, earlier, share in _overlaps(episodes):
        if leads[later] == later and _explains(episodes[earlier], episodes[later], share):
            leads[later] = leads[earlier]
    groups: dict[int, list[Incident]] = {}
    for lead, episode in zip(leads, episodes, strict=True):
        groups.setdefault(lead, []).append(episode)
    return groups.values()


def _explains(earlier: Incident, later: Incident, share: float) -> bool:
    if later.kind == "peer_warning":  # all look-ups go to one resolver, and a verdict must be about one indicator
        is_backed = any(finding.evidence["local_evidence"] for finding in later.findings)
        return is_backed and earlier.kind != later.kind
    if later.kind in HIT_KINDS and later.severity.is_alert:
        # Any hit between the same hosts bears a behaviour out, but must not be lost in the Internet's probing.
        return earlier.severity.is_alert or bool(earlier.source and earlier.target)
    return share >= SAME_TRAFFIC


def _overlaps(episodes: Sequence[Incident]) -> list[tuple[int, int, float]]:
    """List the later episode, the earlier one, and the share of the later one's flows that both have."""
    owners = pl.Series([number for number, episode in enumerate(episodes) for _ in episode.findings])
    rows = activity_of([finding for episode in episodes for finding in episode.findings]).with_columns(
        episode=pl.lit(owners).gather("finding"),
        one_end=pl.min_horizontal("source", "target"),
        other_end=pl.max_horizontal("source", "target"),
    )
    is_hit = pl.col("episode") >= sum(episode.kind not in HIT_KINDS for episode in episodes)
    shares = pl.concat(
        [_shares(rows.filter(~is_hit), rows, ACTIVITY_KEYS), _shares(rows.filter(is_hit), rows, PAIR_KEYS)]
    )
    return shares.sort("episode", "earlier").rows()


def _shares(later: pl.DataFrame, rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    key = pl.struct(keys).hash().alias("key")
    weights = later.select("episode", key, share=pl.col("flows") / pl.sum("flows").over("episode"))
    shared = weights.join(rows.select(key, earlier="episode").unique(), on="key")
    return shared.filter(pl.col("earlier") < pl.col("episode")).group_by("episode", "earlier").agg(pl.sum("share"))
