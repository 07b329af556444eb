"""Finds flows whose gaps carry data: they sit on levels, change as data does, and are unlike those of like flows."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors.columns import SERVICE
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.control.suspicion import FAMILY
from oddwire.detectors.episodes import finding, picture, time_taken, with_episodes
from oddwire.detectors.timing.peers import NEAR, compared
from oddwire.detectors.timing.senders import SENDER, SENDERS, UNIT
from oddwire.records.incidents import Finding
from oddwire.records.severity import Severity
from oddwire.records.tables import GAPS_IN_BLOCK
from oddwire.records.wording import counted

NEEDED = 0.8 * UNIT  # of sharpness: one block of clean levels, or two of blurred ones
CODED_SHARE = 1 / 4  # of a sender's blocks in an hour, so that chance does not add up in a long flow
WITNESSES, CROWD = 3, 8  # like flows, to tell levels from a clock's tick, and to judge by variability alone
MOST_SCATTER = 2 * NEAR  # beyond it, a port's flows are of many kinds and say nothing of each other
TICKS = ((0, 9), (14.9, 17.5), (30, 35))  # in ms: of kernels, pacers and USB; of Windows and 60 Hz; of 30 Hz
FEWEST_TWINS, TWIN_SHARE = 2, 1 / 5
FEWEST_ODD_BLOCKS, ODD_STRENGTH = 2, 0.75

BLOCKS, PEERS, TWINS = pl.col("blocks"), pl.col("peers"), pl.col("twins")
IS_CODED = pl.col("coded") >= CODED_SHARE * BLOCKS
IS_RANDOM = pl.col("random") == BLOCKS
IS_HABIT = (TWINS >= FEWEST_TWINS) & (TWINS >= TWIN_SHARE * PEERS)
IS_TICK = pl.any_horizontal((pl.col("step") / UNIT).is_between(*tick) for tick in TICKS)
HAS_WITNESSES = (PEERS >= WITNESSES) & (pl.col("scatter") <= MOST_SCATTER)
IS_APART = HAS_WITNESSES & (pl.col("nearest") > pl.max_horizontal(NEAR, "scatter"))
IS_ODD = IS_RANDOM & (PEERS >= CROWD) & IS_APART
IS_WITNESSED = IS_APART | (HAS_WITNESSES & (TWINS == 0) & ~IS_TICK)
EVIDENCE = (IS_CODED & ~IS_HABIT) * pl.when(IS_WITNESSED).then("sharpness").otherwise(pl.col("blatant") * ~IS_TICK)
# Sensors, tickers and games report on a tick if something has changed, which nothing tells from an on/off channel.
MAY_BE_REPORTS = (2 * pl.col("on_off") >= pl.col("coded")) & pl.col("stays_home") & ~IS_WITNESSED
IS_SUSPECT = IS_CODED | (IS_RANDOM & (pl.len() > CROWD))


def _usual(peers: int, twins: int) -> str:
    if not peers:
        return "no other client has a long flow on this port in that hour"
    return f"of {counted(peers, 'other client')} on this port in that hour, {twins or 'none'} had such gaps"


def _explain(rows: pl.DataFrame) -> Finding:
    best = rows.with_columns(SERVICE).sort("evidence", "first_seen", *SENDER).row(-1, named=True)
    strength, step = best["total"] / NEEDED, best["step"] / UNIT
    sender, receiver = (best[end] for end in ("source", "target")[:: 1 if best["by_src"] else -1])
    gaps = GAPS_IN_BLOCK * int(rows.filter(by_src=best["by_src"])["blocks"].sum())
    if strength >= 1:
        shape = f"sit on levels about {step:,.0f} ms apart and change as data would"
        points = pl.DataFrame({"gap": best["gaps"]}).with_row_index()
        drawn = picture(points, "packet", "seconds since the one before")
        strength = ODD_STRENGTH if best["may_be_reports"] else strength
    else:
        shape = f"look random, and their variance is {2 ** best['nearest']:,.0f} times off that of any like flow"
        strength, drawn = ODD_STRENGTH, None
    return finding(
        rows.sort("first_seen", *SENDER).with_columns(flows=pl.col("own_port").is_first_distinct().cast(pl.Int64)),
        kind="timing_channel",
        severity=Severity.MEDIUM if strength >= 1 else Severity.LOW,
        family=FAMILY,
        anchor=f"{best['source']} {best['target']}",
        summary=f"{gaps:,} gaps between packets from {sender} to {receiver} on {best['service']}, "
        f"over {time_taken(rows)}, {shape}.",
        usual=_usual(best["peers"], best["twins"]),
        could_be="a device or a game that reports, on a fixed tick, only when something has changed",
        technique="T1001",
        strength=strength,
        forgeable=True,  # gaps prove no address
        picture=drawn,
        evidence={"sender": sender, "gaps": gaps, "step_ms": step or None, "like_flows": best["peers"]},
    )


def score(scene: Scene) -> Iterator[Finding]:
    senders = scene[SENDERS]
    if not len(senders.filter(IS_SUSPECT)):
        return
    stays_home = pl.when("by_src").then(scene.home.hold("target")).otherwise(scene.home.hold("source"))
    rows = compared(senders, IS_SUSPECT).with_columns(stays_home=stays_home)
    rows = rows.with_columns(evidence=EVIDENCE, odd=IS_ODD * BLOCKS, may_be_reports=MAY_BE_REPORTS)
    if not len(rows := rows.filter(pl.col("evidence") + pl.col("odd") > 0)):
        return
    rows = with_episodes(rows, ["source", "target", "proto", "port"])
    # An echo repeats its question's gaps, which is no more evidence.
    total, odd = (pl.sum(name).over("episode", "by_src") for name in ("evidence", "odd"))
    rows = rows.with_columns(total=total, odd=odd)
    alerts = pl.col("total") >= NEEDED
    rows = rows.filter(alerts | ((pl.col("odd") >= FEWEST_ODD_BLOCKS) & IS_ODD & ~alerts.any().over("episode")))
    yield from scene.explained(_explain, rows.sort("total", "episode", descending=True).partition_by("episode"))


# A capture with no long flow has no such rows, which is no blind spot.
DETECTOR = Detector(None, (SENDERS,), score)
