"""Password guessing and spraying, and the success that sometimes follows."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, picture, time_taken
from oddwire.detectors.guessing import guessers
from oddwire.detectors.guessing.guessers import ACCOUNTS, FAILURES, INBOUND, IS_VERDICT, TRIES
from oddwire.detectors.guessing.tries import FAILED, SESSIONS, VERDICTS, WEB_ANSWERS, all_tries
from oddwire.detectors.scans import attempts
from oddwire.detectors.tallies import UNNAMED_SERVER, hourly
from oddwire.records.incidents import Finding, Picture
from oddwire.records.networks import Networks
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, listed

UNMISTAKABLE_FAILURES = 1_000
HEAVY_HOUR = 100  # failures at an exposed host

GUESSES, GOT_IN = pl.col("strength") >= 1, pl.col("got_in")
TRIED = {"logins": "failed {} login", "http": "repeated {} login", "flows": "short, like-sized {} session"}
COULD_BE = {
    "logins": "a program with a stale password that retries at once, or a security audit",
    "http": "a client with an expired token, or many people behind one address",
    "flows": "a script that connects anew for each small job",
}


def _with_direction(tries: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """A server's own log does not name it, and it is at home."""
    return tries.with_columns(inbound=~home.hold("source") & home.hold("target").fill_null(True))


def _named(hosts: pl.Series, noun: str) -> str:
    return hosts[0] or UNNAMED_SERVER if hosts.n_unique() == 1 else counted(hosts.n_unique(), noun)


def _usual(rows: pl.DataFrame, of_users: pl.DataFrame) -> str | None:
    if of_users.is_empty():
        return None
    others = of_users.join(rows, on="target", how="semi", nulls_equal=True)
    others = others.join(rows, on="source", how="anti").filter((~FAILED).any().over("source"))
    failures, total = others.select(FAILURES, total=TRIES.sum()).row(0)
    return f"those who log in there fail {failures:,} of {total:,} times" if total else None


def _picture(rows: pl.DataFrame) -> Picture:
    """The summary knows in which minutes an hour's failures came, but not how many in each."""
    hours = rows.filter(FAILED).group_by("window").agg(pl.col("minutes").bitwise_or(), mean=FAILURES / guessers.MINUTES)
    minutes = guessers.each_minute(hours).select(pl.col("window") + pl.duration(minutes="minute"), "mean")
    if len(minutes) > 1:
        return picture(minutes.sort("window"), "time", "Failures a minute, as each hour's mean", bars=True)
    counts = rows.select(FAILURES, others=TRIES.sum() - FAILURES).row(0)
    return Picture("", "Tries to log in", ["failed", "others"], list(counts), bars=True)


def _explain(of_users: pl.DataFrame, rows: pl.DataFrame) -> Finding:
    failures, accounts, strength, seen_in, crowd = rows.select(
        FAILURES, ACCOUNTS, pl.max("strength", "seen_in"), pl.col("crowd").all()
    ).row(0)
    break_ins, services = rows.filter(GOT_IN), commonest(rows["service"].str.to_uppercase().drop_nulls())
    quiet = crowd and rows.select(FAILURES.over("window").max()).item() < HEAVY_HOUR
    sprays = accounts >= guessers.FEWEST_ACCOUNTS or rows["target"].n_unique() >= guessers.FEWEST_HOSTS
    outcome = "none succeeded" if seen_in == "logins" else "none shows a success"
    if len(break_ins):
        who = "it" if rows["source"].n_unique() == 1 else _named(break_ins["source"], "address")
        outcome = f"then {who} {'got in' if seen_in == 'logins' else 'seems to have got in'}"
    return finding(
        hourly(rows),
        kind="password_guessing",
        severity=Severity.HIGH if len(break_ins) else Severity.LOW if quiet else Severity.MEDIUM,
        family="credentials",
        anchor=rows["anchor"][0],
        summary=f"{_named(rows['source'], 'address')} made "
        f"{counted(failures, TRIED[seen_in].format(listed(services, len(services))).replace('  ', ' '))} "
        f"{f'as {accounts:,} or more users ' if accounts > 1 else ''}at {_named(rows['target'], 'host')} "
        f"in {time_taken(rows)}; {outcome}.",
        usual=_usual(rows, of_users),
        technique="T1110.003" if sprays and not crowd else "T1110.001",
        strength=max(strength, 1.0),
        unmistakable=not crowd and (failures >= UNMISTAKABLE_FAILURES or (seen_in == "logins" and len(break_ins) > 0)),
        could_be="the guessing that every login open to the Internet gets" if crowd else COULD_BE[seen_in],
        picture=_picture(rows),
        evidence={
            "failures": failures,
            "users_tried": accounts,
            "seen_in": seen_in,
            "sources": commonest(rows["source"]),
            "got_in": commonest(break_ins["source"]),
            "got_in_at": commonest(break_ins["target"].drop_nulls()),
            "got_in_as": commonest(break_ins.filter(IS_VERDICT)["account"].drop_nulls()),
        },
    )


def score(scene: Scene) -> Iterator[Finding]:
    tries = all_tries(scene)
    if tries.select(FAILURES).item() < guessers.FEWEST_SPRAYED:
        return
    rows = tries.filter(FAILED.any().over("source"))
    rows = guessers.with_strength(guessers.failing(_with_direction(rows, scene.home)))
    stranger = INBOUND & IS_VERDICT & FAILED.all().over("source", "target")
    # Where strangers keep guessing, a success after so many failures is suspect at any pace.
    lucky = IS_VERDICT & (GOT_IN.any() & (FAILURES >= guessers.FEWEST_FAILURES)).over("episode")
    rows = rows.with_columns(suspect=GUESSES | stranger | lucky)
    strangers = pl.col("source").filter(INBOUND & pl.col("suspect")).n_unique().over("target")
    rows = rows.with_columns(exposed=INBOUND & (strangers >= attempts.STRANGERS_THAT_SHOW_EXPOSURE))
    rows = rows.filter(GUESSES | (pl.col("exposed") & pl.col("suspect")))
    # From outside, the story is the target's however many take part, unless one source tries many hosts.
    at_target = pl.col("exposed") | (INBOUND & (pl.col("target").n_unique().over("source") == 1))
    rows = rows.with_columns(
        anchor=pl.when(at_target).then(pl.col("target").fill_null(UNNAMED_SERVER)).otherwise("source"),
        crowd=pl.col("exposed") & ~GOT_IN.any().over("episode"),
    )
    explain = partial(_explain, tries.filter(IS_VERDICT).filter((~FAILED).any().over("source")))
    yield from scene.explained(explain, each_episode(rows.filter(~pl.col("crowd")), "anchor"))
    yield from scene.explained(explain, rows.filter("crowd").partition_by("anchor"))


DETECTOR = Detector("password guessing", (VERDICTS, WEB_ANSWERS, SESSIONS), score)
