"""Attack text in URLs, and guessing at pages. The Internet's usual probing of a web server is only context."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors import messages
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken, with_episodes
from oddwire.detectors.scans.attempts import STRANGERS_THAT_SHOW_EXPOSURE
from oddwire.detectors.tallies import UNNAMED_SERVER, hourly
from oddwire.detectors.urls.requests import CARRIER, GUESS, ORDINARY, REQUESTS, WHAT
from oddwire.records.incidents import Finding
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, listed

# What each distinct request is worth. One attack that the application took in is enough, or 40 guesses.
ACCEPTED, REFUSED, GUESSED = 1.0, 0.2, 0.025
EXPOSED_FACTOR = 3  # so much more is needed where bots try such things all day
GUESSED_SHARE = 0.5  # crawlers also miss pages, but find most
UNMISTAKABLE = 25

IS_GUESS = WHAT == GUESS
IS_HOSTILE = ~WHAT.is_in([ORDINARY, CARRIER])
IS_INBOUND = ~pl.col("from_home")
IS_OUTBOUND = pl.col("from_home") & ~pl.col("to_home").fill_null(True)
SERVER = pl.coalesce("target", "site", pl.lit(UNNAMED_SERVER)).alias("server")


def _weighed(scene: Scene) -> pl.DataFrame:
    """Give the hostile requests, each with the `strength` of its source's episode."""
    rows = scene[REQUESTS]
    rows = rows.join(rows.filter(IS_HOSTILE), on="source", how="semi").with_columns(SERVER)
    mostly_misses = pl.col("flows").filter(IS_HOSTILE).sum() >= GUESSED_SHARE * pl.sum("flows")
    rows = rows.with_columns(guessing=mostly_misses.over("source", "server", "window"))
    rows = rows.filter(IS_HOSTILE, ~IS_GUESS | pl.col("guessing") | pl.col("sensitive"))
    rows = messages.without_forwarders(rows, "message")
    rows = with_episodes(messages.with_sides(rows, scene.home), ["source"], IS_HOSTILE)
    rows = rows.with_columns(probe=IS_INBOUND & (~IS_GUESS | pl.col("sensitive")))
    exposed = rows.filter("probe")["source"].n_unique() >= STRANGERS_THAT_SHOW_EXPOSURE
    worth = pl.when(IS_GUESS).then(GUESSED).when("refused").then(REFUSED).otherwise(ACCEPTED)
    # People paste code into other sites' search boxes, and those answer everything.
    worth = worth / pl.when(IS_OUTBOUND | (IS_INBOUND & exposed)).then(EXPOSED_FACTOR).otherwise(1)
    distinct = rows.group_by("episode", "server", "message", guess=IS_GUESS).agg(worth=worth.max())
    # Attacks add up over all servers, as a worm's do. Guesses do not, or a feed reader's dead links would.
    sums = distinct.group_by("episode", pl.when("guess").then("server")).agg(pl.sum("worth"))
    strengths = sums.group_by("episode").agg(strength=pl.max("worth").round(6))
    return rows.join(strengths, on="episode")


def _evidence(rows: pl.DataFrame) -> dict[str, object]:
    return {
        "requests": dict(rows.group_by(WHAT).agg(pl.sum("flows")).sort(WHAT).iter_rows()),
        "not_refused": rows.filter(~pl.col("refused"))["flows"].sum(),
        "pages": commonest(rows["page"].drop_nulls()),
    }


def _requests(rows: pl.DataFrame) -> str:
    kinds, servers = commonest(rows["what"]), commonest(rows["server"])
    return (
        f"{counted(int(rows['flows'].sum()), 'hostile request')} to {listed(servers, rows['server'].n_unique(), 2)} "
        f"in {time_taken(rows)}: {listed(kinds, len(kinds), len(kinds))}."
    )


def _explain_attack(rows: pl.DataFrame) -> Finding:
    source, strength, only_guesses = rows["source"][0], rows["strength"][0], (rows["what"] == GUESS).all()
    return finding(
        hourly(rows),
        kind="web_attack",
        severity=Severity.MEDIUM,
        family="web attack",
        anchor=source,
        summary=f"{source} sent {_requests(rows)}",
        usual="visitors ask for pages that exist, and send no code in URLs",
        could_be="a link checker" if only_guesses else "a vulnerability scanner that you run, or code in a search box",
        technique="T1595.003" if only_guesses else "T1190",
        domains=tuple(commonest(rows["site"].drop_nulls())),
        strength=strength,
        unmistakable=strength >= UNMISTAKABLE,
        picture=messages.running_total(rows, pl.sum("flows"), "Hostile requests so far"),
        evidence=_evidence(rows),
    )


def _explain_probing(rows: pl.DataFrame) -> Finding:
    return finding(
        hourly(rows),
        kind="web_attack",
        severity=Severity.LOW,
        family="background",
        anchor=rows["target"][0] or UNNAMED_SERVER,
        summary=f"{counted(rows['source'].n_unique(), 'outside address')} sent {_requests(rows)}",
        could_be="the probing that every web server open to the Internet gets",
        technique="T1595.003",
        evidence={**_evidence(rows), "sources": commonest(rows["source"])},
    )


def score(scene: Scene) -> Iterator[Finding]:
    if scene[REQUESTS].filter(IS_HOSTILE).is_empty():
        return
    rows, alerts = _weighed(scene), pl.col("strength") >= 1
    yield from scene.explained(_explain_attack, each_episode(rows.filter(alerts), "episode"))
    yield from scene.explained(_explain_probing, rows.filter(~alerts, "probe").partition_by("target"))


DETECTOR = Detector("web attacks", (REQUESTS,), score)
