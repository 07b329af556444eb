"""Tells guessing from forgetful people and from jobs with a stale password."""

import polars as pl

from oddwire.detectors.episodes import with_episodes
from oddwire.detectors.guessing.tries import FAILED, PAIR
from oddwire.detectors.tallies import MINUTE, bit

FAILURES_TO_A_SUCCESS = 3  # Windows authentication draws two 401s before each page
FEWEST_FAILURES, PER_MINUTE = 15, 4  # in an hour; a job that runs each minute tries at most three times
FEWEST_AMONG_MACHINES, PER_MINUTE_AMONG_MACHINES = 40, 20
SESSIONS_PER_MINUTE = 2  # such a job's tries share one session
MOST_HOURS = 4
FEWEST_ACCOUNTS, FEWEST_SPRAYED = 5, 10
FEWEST_HOSTS, MOST_MINUTES_AT_EACH = 10, 5
FEWEST_SLOW, ON_SCHEDULE = 30, 0.8
FEWEST_BEFORE_BREAK_IN = 5

SEEN_IN, TRIES, INBOUND = pl.col("seen_in"), pl.col("tries"), pl.col("inbound")
IS_REMOTE_LOGIN = pl.col("service").is_in(["ssh", "rdp", "telnet", "ftp", "vnc"])
IS_VERDICT = SEEN_IN == "logins"
FAILURES = TRIES.filter(FAILED).sum()
ACCOUNTS = pl.col("account").filter(FAILED & IS_VERDICT).drop_nulls().n_unique()
MINUTES = pl.col("minutes").filter(FAILED).bitwise_or().bitwise_count_ones()


def failing(tries: pl.DataFrame) -> pl.DataFrame:
    """Number each pair's episodes of mostly failed hours, and mark the successes that `got_in` by guessing."""
    first, last = pl.col("first_seen"), pl.col("last_seen")
    mostly_fails = (FAILURES > 0) & (FAILURES_TO_A_SUCCESS * (TRIES.sum() - FAILURES) <= FAILURES)
    rows = tries.with_columns(
        mostly_fails=mostly_fails.over(*PAIR, "window"),
        never_before=~FAILED & (first == first.filter(~FAILED).min().over(*PAIR, "account")),
    )
    rows = with_episodes(rows, PAIR, pl.col("mostly_fails"))
    # A row's failures are taken to be spread evenly over its time.
    elapsed, lasted = (
        (time - first).dt.total_microseconds() + 1 for time in (first.filter(pl.col("never_before")).max(), last)
    )
    earlier = (TRIES * (elapsed / lasted).clip(0, 1)).filter(FAILED).sum().over("episode")
    is_first = pl.col("never_before") & (first >= first.filter(FAILED).min().over("episode"))
    last_failure, failures = (value.over("episode", "account") for value in (last.filter(FAILED).max(), FAILURES))
    ends_them = pl.any_horizontal(time.is_between(last_failure, last_failure + MINUTE) for time in (first, last))
    got_in = (is_first & (earlier >= FEWEST_BEFORE_BREAK_IN)) | (ends_them & (failures >= FEWEST_FAILURES))
    return rows.with_columns(got_in=(~FAILED & got_in).fill_null(False))


def _fast(rows: pl.DataFrame) -> pl.DataFrame:
    """Programs make many short sessions to databases, shares and web APIs, and monitors all day long to SSH."""
    is_brief = pl.col("window").n_unique().over("episode") <= MOST_HOURS
    from_outside = INBOUND & (SEEN_IN == "flows")
    rows = rows.with_columns(people=IS_VERDICT | from_outside | (IS_REMOTE_LOGIN & is_brief))
    people = pl.col("people").all()
    fewest = pl.when(people).then(FEWEST_FAILURES).otherwise(FEWEST_AMONG_MACHINES)
    pace = pl.when((from_outside & IS_REMOTE_LOGIN).all()).then(SESSIONS_PER_MINUTE).when(people).then(PER_MINUTE)
    strength = pl.min_horizontal(FAILURES / fewest, FAILURES / MINUTES / pace.otherwise(PER_MINUTE_AMONG_MACHINES))
    return rows.filter("mostly_fails").group_by("episode", "window").agg(strength=strength).drop("window")


def _many_accounts(rows: pl.DataFrame) -> pl.DataFrame:
    strength = pl.min_horizontal(ACCOUNTS / FEWEST_ACCOUNTS, FAILURES / FEWEST_SPRAYED)
    return rows.filter("mostly_fails").group_by("episode").agg(strength=strength)


def _many_hosts(rows: pl.DataFrame) -> pl.DataFrame:
    """A monitor with a stale password keeps coming back to each host."""
    visits = rows.filter(IS_VERDICT, "mostly_fails").group_by("episode", "source", "window").agg(minutes=MINUTES)
    visits = visits.group_by("episode", "source").agg(pl.sum("minutes"), pl.min("window"))
    visits = visits.filter(pl.col("minutes") <= MOST_MINUTES_AT_EACH).rename({"episode": "visit"})
    visits = with_episodes(visits, ["source"])
    return visits.select(episode="visit", strength=pl.len().over("episode") / FEWEST_HOSTS)


def each_minute(hours: pl.DataFrame) -> pl.DataFrame:
    """Give a row for each `minute` of the hour that `minutes` has a bit for."""
    rows = hours.join(pl.select(minute=pl.int_range(60)), how="cross")
    return rows.filter(pl.col("minutes") & bit(pl.col("minute")) > 0)


def _off_schedule(rows: pl.DataFrame) -> pl.DataFrame:
    """Slow failures that keep to no schedule are not a job's."""
    rows = rows.filter(IS_REMOTE_LOGIN, IS_VERDICT | INBOUND, "mostly_fails", FAILED)
    rows = rows.filter(TRIES.sum().over("episode") >= FEWEST_SLOW)
    minutes = each_minute(rows.group_by("episode", "window").agg(pl.col("minutes").bitwise_or()))
    gaps = (pl.col("window").dt.epoch("s") // 60 + pl.col("minute")).sort().diff().drop_nulls()
    gaps = gaps.filter(gaps > 1)  # one run of a job may straddle two minutes
    irregular = ((gaps - gaps.median()).abs() <= 1).mean() < ON_SCHEDULE
    episodes = minutes.group_by("episode").agg(strength=pl.when(irregular).then(pl.len() / FEWEST_SLOW))
    return episodes.drop_nulls()


def with_strength(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each episode the `strength` of the rule that it meets best. From 1 up, it is guessing."""
    strengths = pl.concat(rule(rows) for rule in (_fast, _many_accounts, _many_hosts, _off_schedule))
    return rows.join(strengths.group_by("episode").max(), on="episode")
