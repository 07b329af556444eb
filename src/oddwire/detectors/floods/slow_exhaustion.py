"""A web server's connections held open with next to no data: Slowloris, slow POST and slow read."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors import tallies
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import each_episode, time_taken
from oddwire.detectors.floods import denial
from oddwire.detectors.tallies import FIRST_AND_LAST, FLOWS, LASTED, SECONDS, by_time, ends, payload
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW, Finding
from oddwire.records.wording import counted

SHORTEST_SECONDS = 15  # Apache waits 20 for the headers
TRICKLE, SLOW_READING = 200, 1_000  # bytes a second
ERROR_PAGE = 1_000  # bytes
MOST_HANDSHAKE_PUSHES = 6
FEWEST_PACKETS = 8  # a long poll takes six or seven
FEWEST_OPEN = {"slow requests": 40, "slow reading": 150}  # event streams look like the latter
FEWEST_OPEN_EACH, TOGETHER = 10, 4  # a browser opens six; many sources need so many times more
MOST_ROWS = 200_000

OPEN = pl.col("open")


def _rows(flows: pl.LazyFrame) -> pl.LazyFrame:
    sent, received, state = payload("src"), payload("dst"), pl.col("state")
    pushes, answers = pl.col("src_psh"), pl.col("dst_psh")
    drips = pl.coalesce(
        (pushes >= answers + 3) & (answers <= MOST_HANDSHAKE_PUSHES),
        (received <= ERROR_PAGE) & (pl.col("src_packets") >= FEWEST_PACKETS),
    )
    unfinished = drips | ((received == 0) & (sent > 0))
    unread = (
        state.is_in(["S1", "S2", "RSTO", "RSTR"])
        & (pushes <= 1).fill_null(sent <= ERROR_PAGE)
        & (pl.col("dst_packets") >= FEWEST_PACKETS)
        & received.is_between(1, SLOW_READING * LASTED)
    )
    rows = tallies.only(flows, tallies.IS_CONNECTION, tallies.IS_WEB, LASTED >= SHORTEST_SECONDS)
    rows = rows.filter(tallies.IS_ANSWERED, sent <= TRICKLE * LASTED, state.ne_missing("OTH"), unfinished | unread)
    form = pl.when(unfinished).then(pl.lit("slow requests")).otherwise(pl.lit("slow reading"))
    return by_time(rows.select(**ends(), form=form, seconds=LASTED), window=WINDOW)


HELD = Reduction(
    name="held connections",
    table="flows",
    rows=_rows,
    keys=(*ACTIVITY_KEYS, "form"),
    measures=(pl.sum("flows", "seconds"), *FIRST_AND_LAST),
    cap=MOST_ROWS,
    keep=tallies.busiest,
)


def _explain(rows: pl.DataFrame) -> Finding:
    form, strength = rows.sort("strength", "form").select("form", "strength").row(-1)
    at_once = round(rows.select(OPEN.sum().over("window").max()).item())
    return denial.finding(
        rows,
        summary=f"{denial.senders(rows)} held {counted(at_once, 'connection')} to {denial.victim(rows)} "
        f"open at once with {form}, for {time_taken(rows)}.",
        technique="T1499.002",
        strength=strength,
        picture=denial.against_the_rule("Connections open at once", at_once, FEWEST_OPEN[form]),
        could_be="a proxy whose clients wait for events, or a server that hangs",
        evidence={"form": form, "open_at_once": at_once},
    )


def score(scene: Scene) -> Iterator[Finding]:
    if len(rows := scene[HELD].filter(FLOWS >= FEWEST_OPEN_EACH)):
        rows = rows.with_columns(open=pl.col("seconds") / SECONDS.over(HELD.keys)).filter(OPEN >= FEWEST_OPEN_EACH)
        together = OPEN.floor().sum().over("target", "port", "window", "form") / TOGETHER
        strength = pl.max_horizontal(OPEN, together) / pl.col("form").replace_strict(FEWEST_OPEN, return_dtype=pl.Int64)
        rows = rows.with_columns(strength=strength).filter(pl.col("strength") >= 1)
        yield from scene.explained(_explain, each_episode(rows, "target"))


DETECTOR = Detector("slow exhaustion of web servers", (HELD,), score)
