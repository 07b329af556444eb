"""An inside host that touches a decoy is an incident. The Internet touches everything, so its visits are context."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from oddwire.detectors.columns import RESOLVES_ADDRESS, SERVICE
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.decoys.touches import DECOY, DEEDS, IS_LOOK_UP, SOURCE, own_touches, reductions_for
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken
from oddwire.detectors.guessing.tries import VERDICTS
from oddwire.detectors.scans import attempts
from oddwire.detectors.tallies import FIRST_AND_LAST, FLOWS
from oddwire.records.activity import activity_of
from oddwire.records.decoys import Decoys
from oddwire.records.incidents import ACTIVITY_KEYS, HIT_KINDS, Finding
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, how_often, listed

BACKGROUND = "background"
NEVER_BACKGROUND = ("flood", *HIT_KINDS)  # a flood fills the link, and a rule or a list is the user's own word
DECOY_PORT = r"[*.\]].*:"  # a label that names its port already
CONTACT = ["source", "target", "proto", "port"]
INSIDE, BY_NAME, INTRUDES = pl.col("inside"), pl.col("by_name"), pl.col("intrudes")


def _touches(scene: Scene, decoys: Decoys, reductions: Sequence[Reduction]) -> pl.DataFrame:
    """A source `intrudes` if it also logged in to something that is no decoy."""
    rows = own_touches(pl.concat(scene[reduction] for reduction in reductions), decoys, scene.home)
    logins = scene[VERDICTS].filter(~pl.col("failed")).join(rows, on=CONTACT, how="anti", nulls_equal=True)
    return rows.with_columns(intrudes=SOURCE.is_in(logins["source"].implode()))


def _explain(rows: pl.DataFrame, remark: str = "", **explanation: Any) -> Finding:
    # Two tables may show the same connection, and one connection may hold many logins.
    tables = rows.group_by(*ACTIVITY_KEYS, "seen_in").agg(FLOWS.sum(), *FIRST_AND_LAST)
    flows = FLOWS.filter(pl.col("seen_in") != "logins").max().fill_null(FLOWS.max()).clip(1)
    activity = tables.group_by(ACTIVITY_KEYS).agg(flows, *FIRST_AND_LAST).sort(ACTIVITY_KEYS)
    sources, decoys, by_name = rows["source"].n_unique(), rows["decoy"].unique().sort(), rows["by_name"][0]
    services, deeds = rows.select(SERVICE)["service"], rows.select(pl.sum(*DEEDS)).row(0, named=True)
    done = [counted(count, deed.replace("_", " ")) for deed, count in deeds.items() if count]
    are_ports = decoys.str.contains(DECOY_PORT).all()
    where = "" if are_ports else f" on {listed(commonest(services), services.n_unique())}"
    return finding(
        activity,
        kind="decoy",
        summary=f"{rows['source'][0] if sources == 1 else counted(sources, 'outside address')} "
        f"{'asked for' if by_name else 'touched'} the decoy{'s' * (len(decoys) > 1)} "
        f"{listed(decoys.to_list(), len(decoys))}{where} {how_often(int(activity['flows'].sum()), time_taken(rows))}"
        f"{f', with {listed(done, len(done))}' if done else ''}{remark}.",
        technique=("T1021" if deeds["login"] else "T1018" if by_name else "T1046")
        if rows["inside"][0]
        else "T1595.001",
        domains=tuple(decoys) if by_name else (),
        unmistakable=True,
        forgeable=not rows["proven"].any(),
        evidence={"decoys": commonest(rows["decoy"]), "sources": commonest(rows["source"])}
        | {f"{deed}s": count for deed, count in deeds.items() if count},
        **explanation,
    )


def _of_one_host(rows: pl.DataFrame) -> Finding:
    could_be = "an inventory tool, a mistyped address, or someone who tests the decoy"
    if rows.select(IS_LOOK_UP.all()).item():
        could_be = "a resolver that asks for a client which the sensor does not see"
    elif rows.select(RESOLVES_ADDRESS.all()).item():
        could_be = "a router that asks for a host which the sensor does not see"
    return _explain(
        rows,
        "" if rows["inside"][0] else "; it also logged in to a real server",
        severity=Severity.HIGH,
        family=attempts.FAMILY,
        anchor=rows["source"][0],
        usual="nothing legitimate touches a decoy",
        could_be=could_be,
    )


def _of_strangers(rows: pl.DataFrame) -> Finding:
    by_name = rows["by_name"][0]  # no sweep of addresses finds a name
    return _explain(
        rows,
        severity=Severity.MEDIUM if by_name else Severity.LOW,
        family="leaked names" if by_name else BACKGROUND,
        anchor=rows["decoy"][0],
        could_be="a guessed name, or one from a certificate log"
        if by_name
        else "the probing that every address open to the Internet gets",
    )


def _score(decoys: Decoys, reductions: Sequence[Reduction], scene: Scene) -> Iterator[Finding]:
    if all(scene[reduction].is_empty() for reduction in reductions):
        return
    rows = _touches(scene, decoys, reductions)
    for part in (
        rows.filter(INSIDE | INTRUDES).sort(BY_NAME).partition_by("by_name")
    ):  # allowing a name hides no address
        yield from map(_of_one_host, each_episode(part, "source"))
    # Those who proved their address stand apart, so that no forged one is blamed with them.
    strangers = rows.filter(~INSIDE, ~INTRUDES).with_columns(pl.col("proven").any().over(SOURCE, DECOY))
    for part in strangers.sort(~BY_NAME, "proven").partition_by("by_name", "proven"):
        yield from map(_of_strangers, each_episode(part, "decoy"))


def _revise(decoys: Decoys, reductions: Sequence[Reduction], scene: Scene, findings: list[Finding]) -> list[Finding]:
    """What strangers do to a decoy alone is background, even if they guess its password."""
    if not findings or all(scene[reduction].is_empty() for reduction in reductions):
        return findings
    lured = _touches(scene, decoys, reductions).filter(~INSIDE, ~BY_NAME).group_by(CONTACT).agg(DECOY.min())
    rows = activity_of(findings).select("finding", *CONTACT).cast(lured.select(CONTACT).schema)
    rows = rows.join(lured, on=CONTACT, how="left", nulls_equal=True)
    anchors = dict(rows.filter(~DECOY.has_nulls().over("finding")).group_by("finding").agg(DECOY.min()).iter_rows())
    return [
        replace(one, severity=Severity.LOW, family=BACKGROUND, anchor=anchors[number], strength=max(one.strength, 1))
        if number in anchors and one.kind not in ("decoy", *NEVER_BACKGROUND)
        else one
        for number, one in enumerate(findings)
    ]


def detector_for(decoys: Decoys) -> Detector:
    """A honeypot's log needs no declaring."""
    needs = reductions_for(decoys)
    return Detector(None, needs, partial(_score, decoys, needs), (VERDICTS,), partial(_revise, decoys, needs))
