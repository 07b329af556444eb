"""The same few pages asked for far faster than any visitor would: seen in requests, or else in connections."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from oddwire.detectors import tallies
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import each_episode, time_taken
from oddwire.detectors.floods import denial
from oddwire.detectors.guessing.tries import ASKS_TO_LOG_IN, PATH
from oddwire.detectors.tallies import FIRST_AND_LAST, FLOWS, MINUTE, SECONDS, by_time, ends
from oddwire.records.incidents import WINDOW, Finding
from oddwire.records.networks import Networks
from oddwire.records.wording import counted

FEWEST = 1_000  # within two minutes
PER_SECOND_ALONE, PER_SECOND_TOGETHER = 20, 100
INSISTENT = 20  # requests a minute for the same few pages, which no reader makes
MOST_PAGES, WIDEST_SPREAD = 4, 0.25
LASTING_PER_SECOND, FEWEST_LASTING = 3, 3_000  # new connections from one client
WHOLE_PAGE = 6_000  # bytes; a health check or an API's answer is smaller, even with a certificate
MOST_SIZES = 8  # of answers, told apart to a quarter of a doubling
MINUTES_OF_ROUTINE = 45
MOST_ROWS = 1_000_000

SERVER = ["target", "proto", "port"]
KEYS = ("source", *SERVER, "minute")
_IS_BRISK = FLOWS >= 60 * LASTING_PER_SECOND


def _connections(flows: pl.LazyFrame) -> pl.LazyFrame:
    rows = flows.filter(
        tallies.IS_CONNECTION, tallies.IS_WEB, (pl.col("dst_packets") >= 2).fill_null(tallies.IS_ANSWERED)
    )
    rows = rows.select(**ends(), **tallies.sizes(tallies.payload("dst")))
    return by_time(rows, minute=MINUTE).with_columns(sizes=tallies.bit(pl.col("steps").fill_null(0) // 4))


def _requests(http: pl.LazyFrame) -> pl.LazyFrame:
    guess = (ASKS_TO_LOG_IN | (pl.col("status") == 401)).fill_null(False)
    rows = http.drop_nulls(["time", "src_ip"]).select(
        **ends("time", "time"), pages=tallies.bit(PATH.hash()), guesses=guess.cast(pl.Int64)
    )
    return by_time(rows, minute=MINUTE)


CONNECTIONS = Reduction(
    name="web connections",
    table="flows",
    rows=_connections,
    keys=KEYS,
    measures=(FLOWS.sum(), tallies.SIZE_SUMS, pl.col("sizes").bitwise_or(), *FIRST_AND_LAST),
    cap=MOST_ROWS,
    keep=tallies.busiest,
)
REQUESTS = Reduction(
    name="request counts",
    table="http",
    rows=_requests,
    keys=KEYS,
    measures=(pl.sum("flows", "guesses"), pl.col("pages").bitwise_or(), *FIRST_AND_LAST),
    cap=MOST_ROWS,
    keep=tallies.busiest,
)


def _insistent(scene: Scene) -> pl.DataFrame:
    """Pick the minutes in which a client repeats itself. Its requests decide, where they can be read."""
    requests, connections = (scene[part].filter(FLOWS >= INSISTENT) for part in (REQUESTS, CONNECTIONS))
    connections = connections.join(requests, on=KEYS, how="anti", nulls_equal=True)
    few_sizes = _IS_BRISK & (pl.col("sizes").bitwise_count_ones() <= MOST_SIZES)
    like_sized = connections.filter((tallies.SIZE_SPREAD.over(KEYS) <= WIDEST_SPREAD) | few_sizes)
    few_pages = requests.filter(pl.col("pages").bitwise_count_ones() <= MOST_PAGES, 2 * pl.col("guesses") < FLOWS)
    parts = {"request": few_pages, "connection": like_sized}
    columns = [*KEYS, "flows", "first_seen", "last_seen"]
    return pl.concat(part.select(columns).with_columns(unit=pl.lit(unit)) for unit, part in parts.items())


def _too_fast(rows: pl.DataFrame, by: list[str], per_second: int) -> pl.DataFrame:
    # A connection may linger, but all of these began within the minute.
    minutes = rows.group_by(*by, "minute").agg(FLOWS.sum(), pace=FLOWS.sum() / SECONDS.clip(1, 60))
    strength = pl.min_horizontal(pl.col("pace") / per_second, pl.col("nearby") / FEWEST)
    minutes = tallies.with_neighbours(minutes, by, "flows").select(*by, "minute", "pace", strength=strength)
    return rows.join(minutes.filter(pl.col("strength") >= 1), on=[*by, "minute"], nulls_equal=True)


def _too_long(rows: pl.DataFrame, scene: Scene) -> pl.DataFrame:
    """A slower flood shows in lasting: whole pages from a home server, each on a connection of its own."""
    brisk = scene[CONNECTIONS].filter(_IS_BRISK).filter(scene.home.hold("target"))
    rows = rows.join(brisk.filter(tallies.TYPICAL_SIZE.over(KEYS) >= WHOLE_PAGE), on=KEYS, how="semi")
    in_an_hour = FLOWS.rolling_sum_by("minute", WINDOW).max().over("source", *SERVER, pl.col("minute").dt.date())
    return rows.with_columns(pace=FLOWS / 60, strength=in_an_hour / FEWEST_LASTING).filter(pl.col("strength") >= 1)


def _without_routine(rows: pl.DataFrame, insistent: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """A home host that asks a home server insistently for most of an hour is doing its job."""
    pairs = insistent.join(rows, on="target", how="semi", nulls_equal=True).group_by("source", *SERVER).len()
    pairs = pairs.filter(pl.col("len") >= MINUTES_OF_ROUTINE).drop_nulls("source")
    pairs = pairs.filter(home.hold("source"), home.hold("target").fill_null(True))
    return rows.join(pairs, on=["source", *SERVER], how="anti", nulls_equal=True)


def _usual(rows: pl.DataFrame, everyone: pl.DataFrame) -> str | None:
    others = everyone.join(rows, on=SERVER, how="semi", nulls_equal=True).join(rows, on="source", how="anti")
    most = others.select(FLOWS.max()).item()
    return f"no other client makes more than {most:,} a minute" if most else None


def _explain(scene: Scene, rows: pl.DataFrame) -> Finding:
    unit, strength, pace = rows.select(pl.max("unit", "strength", "pace")).row(0)
    count = int(rows["flows"].sum())
    return denial.finding(
        rows,
        summary=f"{denial.senders(rows)} flooded {denial.victim(rows)} with {counted(count, f'similar {unit}')} "
        f"in {time_taken(rows)}, up to {pace:,.0f} a second.",
        usual=_usual(rows, scene[REQUESTS if unit == "request" else CONNECTIONS]),
        technique="T1499.002",
        strength=strength,
        could_be="a load test, a proxy, or a client stuck in a loop",
        picture=denial.pace_picture(rows, unit, PER_SECOND_ALONE),
        evidence={"form": "HTTP", f"{unit}s": count, "most_per_second": round(pace)},
    )


def score(scene: Scene) -> Iterator[Finding]:
    if len(insistent := _insistent(scene)):
        together = _too_fast(insistent, SERVER, PER_SECOND_TOGETHER)
        alone = _too_fast(insistent, ["source", *SERVER], PER_SECOND_ALONE)
        rows = pl.concat([together, alone, _too_long(insistent, scene)]).group_by(insistent.columns).max()
        rows = _without_routine(rows, insistent, scene.home).with_columns(window=pl.col("minute").dt.truncate(WINDOW))
        yield from scene.explained(partial(_explain, scene), each_episode(rows, "target"))


DETECTOR = Detector("HTTP floods", (CONNECTIONS, REQUESTS), score)
