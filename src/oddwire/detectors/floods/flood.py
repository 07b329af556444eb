"""More packets than a host could want: SYN, ACK, UDP, ICMP and reflected floods, from one source or many."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import commonest, each_episode, time_taken
from oddwire.detectors.floods import denial
from oddwire.detectors.floods.request_flood import CONNECTIONS
from oddwire.detectors.floods.surges import FORMS, PACKETS, SURGES
from oddwire.detectors.tallies import FLOWS
from oddwire.records.incidents import WINDOW, Finding
from oddwire.records.wording import counted

MINUTE_OF_SERVICE = ["target", "proto", "port", "minute"]
BYSTANDER, CULPRITS_SHARE = 0.01, 0.9
MOST_VICTIMS_APART = 3
CAUSES = {
    "syn": ("T1499.001", "clients that keep retrying a service that is down"),
    "stray": ("T1499.001", "a firewall or load balancer that lost its connections"),
    "reflected": ("T1498.002", "a sensor that sees the answers but not their questions"),
}
OTHER_CAUSE = ("T1498.001", "a load test, or a sender whose receiver has gone")


def _without_busy_servers(rows: pl.DataFrame, connections: pl.DataFrame) -> pl.DataFrame:
    """Of very many clients, some always fail."""
    served = connections.join(rows, on="target", how="semi").group_by(MINUTE_OF_SERVICE).agg(served=FLOWS.sum())
    rows = rows.join(served, on=MINUTE_OF_SERVICE, how="left")
    outnumbers = PACKETS.sum().over(MINUTE_OF_SERVICE) > pl.col("served").fill_null(0)
    return rows.filter(outnumbers | (pl.col("strength") >= denial.UNMISTAKABLE))


def _without_bystanders(rows: pl.DataFrame) -> pl.DataFrame:
    """Real clients fail too while a flood lasts."""
    if rows["source"].n_unique() == 1:
        return rows
    sent = PACKETS.sum().over("source")
    culprits = rows.filter(sent >= BYSTANDER * sent.max())
    named = int(culprits.drop_nulls("source")["packets"].sum())
    return culprits if named >= CULPRITS_SHARE * int(rows["packets"].sum()) else rows


def _explain(rows: pl.DataFrame) -> Finding:
    form, pace, strength = rows[["form", "pace", "strength"]].sort("strength", "form", "pace").row(-1)
    packets, (technique, could_be) = int(rows["packets"].sum()), CAUSES.get(form, OTHER_CAUSE)
    return denial.finding(
        rows,
        summary=f"{denial.senders(rows)} flooded {denial.victim(rows)} with "
        f"{counted(packets, f'{FORMS[form].title} packet')} in {time_taken(rows)}, "
        f"up to {pace:,.0f} a second.",
        technique=technique,
        strength=strength,
        forgeable=True,
        could_be=could_be,
        picture=denial.pace_picture(rows, "packet", FORMS[form].per_second),
        evidence={
            "form": FORMS[form].title,
            "packets": packets,
            "most_per_second": round(pace),
            "victims": commonest(rows["target"]),
        },
    )


def _campaigns(floods: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join the floods of a source that alone hits victim after victim in the same way, as a bot does."""
    alike = defaultdict(list)
    for rows in floods:
        lone = rows["source"][0] if rows["source"].n_unique() == 1 else None
        alike[lone, rows[["strength", "form"]].sort("strength", "form")["form"][-1]].append(rows)
    for (source, _), parts in alike.items():
        is_campaign = source and len({rows["target"][0] for rows in parts}) > MOST_VICTIMS_APART
        yield from [pl.concat(parts)] if is_campaign else parts


def score(scene: Scene) -> Iterator[Finding]:
    if len(rows := scene[SURGES]):
        rows = _without_busy_servers(rows, scene[CONNECTIONS])
        floods = each_episode(rows.with_columns(window=pl.col("minute").dt.truncate(WINDOW)), "target")
        yield from scene.explained(_explain, _campaigns(map(_without_bystanders, floods)))


DETECTOR = Detector("packet floods", (SURGES,), score, context=(CONNECTIONS,))
