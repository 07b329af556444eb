"""A home host sends a site request after request that is little but an encoded query string."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors import messages
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import each_episode, finding, time_taken, with_episodes
from oddwire.detectors.tallies import hourly
from oddwire.detectors.urls.requests import CARRIER, REQUESTS, WHAT
from oddwire.records.incidents import Finding
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

FEWEST_REQUESTS, ENOUGH_ENCODED = 20, 4000  # more than signing in or fetching a few signed links takes
CARRYING_SHARE = 0.8  # an application also asks its server for other things
MANY_CLIENTS = 3
UNMISTAKABLE = 100  # times as much

CARRIES, SITE = WHAT == CARRIER, pl.col("site")


def _channels(scene: Scene) -> pl.DataFrame:
    rows = scene[REQUESTS].with_columns(site=pl.coalesce(SITE, "target"))
    busy = rows.filter(CARRIES).filter(pl.len().over("source", SITE) >= FEWEST_REQUESTS)
    rows = rows.join(busy, on="site", how="semi")
    if rows.is_empty():
        return rows
    # A client may reach the site through a proxy at home, but somebody has to take the requests outside.
    outside = messages.with_sides(rows, scene.home).filter(~pl.col("to_home"))
    rows = messages.outgoing(rows.join(outside, on="site", how="semi"), scene.home, "site")
    rows = rows.with_columns(clients=pl.n_unique("source").over(SITE)).filter(pl.col("clients") < MANY_CLIENTS)
    rows = with_episodes(rows, ["source", "site"], CARRIES)
    rows = rows.filter(
        (pl.col("flows").filter(CARRIES).sum() >= CARRYING_SHARE * pl.sum("flows")).over("episode"), CARRIES
    )
    distinct = rows.group_by("episode", "message").agg(pl.max("encoded"))
    totals = distinct.group_by("episode").agg(distinct=pl.len(), sent=pl.sum("encoded"))
    return rows.join(
        totals.filter(pl.col("distinct") >= FEWEST_REQUESTS, pl.col("sent") >= ENOUGH_ENCODED), on="episode"
    )


def _explain(rows: pl.DataFrame) -> Finding:
    source, site, sent, distinct, clients = rows.select("source", SITE, "sent", "distinct", "clients").row(0)
    return finding(
        hourly(rows),
        kind="exfiltration",
        severity=Severity.MEDIUM,
        family="smuggling",
        anchor=source,
        summary=f"{source} sent {site} at least {sent:,} encoded characters in the query strings of "
        f"{counted(int(rows['flows'].sum()), 'request')} in {time_taken(rows)}.",
        usual=f"{'no' if clients == 1 else 'one'} other host calls this site, and no page led to these requests",
        could_be="an application's telemetry",
        technique="T1132.001",
        domains=(site,),
        strength=sent / ENOUGH_ENCODED,
        unmistakable=sent >= UNMISTAKABLE * ENOUGH_ENCODED,
        picture=messages.running_total(rows, pl.sum("encoded"), "Encoded characters so far"),
        evidence={"site": site, "distinct_requests": distinct, "characters_sent": sent},
    )


def score(scene: Scene) -> Iterator[Finding]:
    rows = _channels(scene)
    return scene.explained(_explain, each_episode(rows, "episode") if len(rows) else ())


DETECTOR = Detector("data smuggled in URLs", (REQUESTS,), score)
