"""A home host is reached on a port, and then tries that port on many others, and so do those that it reaches."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors.columns import IS_ARP, PORT, PROTO, SERVICE
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import SAMPLE_SIZE, finding, picture, time_taken, with_episodes
from oddwire.detectors.outcomes import FAILED, IS_PROBE, OUTCOME, SERVED
from oddwire.detectors.scans import attempts, host_sweep
from oddwire.records.incidents import ACTIVITY_KEYS, QUIET_GAP, Finding
from oddwire.records.protocols import TCP
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

FEWEST_TARGETS, FAILED_SHARE = 10, 1 / 3  # members of a cluster know their peers, and a worm must guess
FEWEST_NEIGHBOURS = 3
FEWEST_INFECTIONS, UNMISTAKABLE_INFECTIONS = 2, 10
PEER_PORTS = [7680]  # Windows fetches updates from whichever neighbours are still there

BEGAN, AT_HOME, HOUR = pl.col("began"), pl.col("at_home"), ["source", "window"]


def _fanning_out(summary: pl.DataFrame) -> pl.DataFrame:
    """Pick the episodes in which a host tries one port on many others, and say when each `began`."""
    rows = summary.filter(PROTO == TCP, ~PORT.is_in(PEER_PORTS), ~pl.col("background"))
    # On its own link, a host's wrong guesses get no further than ARP.
    misses = attempts.often_probing(summary.filter(IS_ARP, OUTCOME == FAILED), HOUR, FEWEST_TARGETS)
    misses = host_sweep.sweeps(misses) if len(misses) else misses
    rows = rows.join(misses.group_by(HOUR).agg(searched=pl.min("first_seen")), on=HOUR, how="left")
    searches = pl.col("searched").is_not_null() & AT_HOME
    # Browsing fails here and there too, so outside hosts count only where they fail.
    rows = rows.filter(AT_HOME | IS_PROBE).filter(AT_HOME.sum().over("source", "port") >= FEWEST_NEIGHBOURS)
    rows = with_episodes(rows, ["source", "port"], IS_PROBE | searches)
    target = pl.col("target")
    at_home, failed = target.filter(AT_HOME).n_unique(), target.filter(OUTCOME == FAILED).n_unique()
    guesses = (at_home >= FEWEST_TARGETS) & (failed >= FAILED_SHARE * target.n_unique())
    episodes = rows.group_by("episode").agg(
        fans_out=guesses | (searches.any() & (at_home >= FEWEST_NEIGHBOURS)),
        began=pl.when(guesses).then(pl.col("first_seen").filter(IS_PROBE).min()).otherwise(pl.min("searched")),
    )
    return rows.join(episodes.filter("fans_out").drop("fans_out"), on="episode")


def _infections(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each host that began only after another had reached it, with the last `parent` to do so."""
    hosts = rows.group_by("port", host="source").agg(pl.min("episode", "began"))
    contacts = rows.filter(OUTCOME == SERVED).select(
        "port", host="target", parent="source", parent_episode="episode", parent_began=BEGAN, reached="first_seen"
    )
    reached = pl.col("reached")
    links = hosts.join(contacts, on=["host", "port"])
    links = links.filter(reached.is_between(BEGAN - QUIET_GAP, BEGAN), pl.col("parent_began") < BEGAN)
    return links.sort("reached", "parent").unique(["host", "port"], keep="last")


def _explain(infections: pl.DataFrame, rows: pl.DataFrame, sweeps: pl.DataFrame) -> Finding:
    generations: dict[str, int] = {}
    for host, parent in infections.select("host", "parent").iter_rows():
        generations[host] = generations.setdefault(parent, 0) + 1
    first, service, hosts = infections["parent"][0], rows.select(SERVICE)["service"][0], len(infections)
    depth = max(generations.values())
    growth = infections.with_row_index(offset=2).select("began", "index")
    # With its hosts' other sweeps, so that those join this incident.
    activity = pl.concat([rows.select(sweeps.columns), sweeps.join(rows, on=HOUR, how="semi")])
    return finding(
        activity.unique(ACTIVITY_KEYS, keep="first"),
        kind="worm",
        severity=Severity.HIGH,
        family=attempts.FAMILY,
        anchor=first,
        summary=f"Starting from {first}, {counted(hosts, 'host')} in {counted(depth, 'generation')} "
        f"were reached on {service} and then tried it on others, {counted(rows['target'].n_unique(), 'address')} "
        f"in {time_taken(rows)}.",
        usual=f"none of them had searched for {service} before it was reached",
        technique="T1210",
        strength=hosts / FEWEST_INFECTIONS,
        unmistakable=hosts >= UNMISTAKABLE_INFECTIONS,
        could_be="software that installs itself from peer to peer, or scanners that start one another",
        picture=picture(growth, "time", "hosts spreading"),
        evidence={
            "first_host": first,
            "hosts_infected": hosts,
            "generations": depth,
            "infections": infections.head(SAMPLE_SIZE).select(pl.format("{} → {}", "parent", "host"))[:, 0].to_list(),
        },
    )


def score(scene: Scene) -> Iterator[Finding]:
    if (rows := _fanning_out(scene[attempts.ATTEMPTS])).is_empty():
        return
    links = _infections(rows).with_columns(window=BEGAN).rename({"episode": "host_episode"})
    links = with_episodes(links, ["port"]).filter(pl.len().over("episode") >= FEWEST_INFECTIONS)
    if links.is_empty():
        return
    sweeps = host_sweep.sweeps(scene[attempts.ATTEMPTS])
    for outbreak in links.partition_by("episode"):
        members = pl.concat([outbreak["host_episode"], outbreak["parent_episode"]])
        spread = rows.filter(pl.col("episode").is_in(members.implode()))
        yield _explain(outbreak.sort(BEGAN, "host"), spread, sweeps)


DETECTOR = Detector("worms", (attempts.ATTEMPTS,), score)
