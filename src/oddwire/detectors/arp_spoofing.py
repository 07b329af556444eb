"""A MAC keeps pushing its claim to an address that another one has, by ARP or by neighbour advertisements."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken
from oddwire.detectors.tallies import FIRST_AND_LAST
from oddwire.records.incidents import WINDOW, Finding
from oddwire.records.severity import Severity
from oddwire.records.tables import EPOCH
from oddwire.records.wording import counted, listed

FEWEST_PUSHES, SHORTEST_SPAN = 8, timedelta(seconds=10)  # more than the burst that follows a failover
FEWEST_A_MINUTE = 3  # caches are refreshed about twice a minute at most
FEWEST_REGAINS = 3
MOST_RIVALS = 4
MOST_ROWS = 500_000

KIND, MESSAGES, MINUTES = pl.col("kind"), pl.col("messages"), pl.col("minutes")
EVERY_MINUTE = (1 << 60) - 1
IS_UNASKED = KIND == "unasked_reply"
IS_PUSH = IS_UNASKED | (KIND == "announcement")
CLAIM = ["source", "mac"]  # `source` is the address that is claimed


def _rows(claims: pl.LazyFrame) -> pl.LazyFrame:
    time = pl.col("time").fill_null(EPOCH)
    return claims.select(
        "mac",
        "kind",
        "proto",
        source="src_ip",
        target=pl.when(IS_PUSH).then("dst_ip"),
        window=time.dt.truncate(WINDOW),
        messages=pl.lit(1, pl.Int64),
        minutes=pl.lit(2, pl.Int64).pow(time.dt.minute()),  # a bit for each minute of the hour
        first_seen=time,
        last_seen=time,
    )


CLAIMS = Reduction(
    name="address claims",
    table="claims",
    rows=_rows,
    keys=(*CLAIM, "kind", "proto", "target", "window"),
    measures=(MESSAGES.sum(), MINUTES.bitwise_or(), *FIRST_AND_LAST),
    cap=MOST_ROWS,
    keep=lambda rows, room: rows.top_k(room, by=["messages", "last_seen", *CLAIM]),
)


def _contests(rows: pl.DataFrame) -> pl.DataFrame:
    """Pair each claim that is pushed, and never used, with the other MACs that claim its address."""
    claims = rows.group_by(CLAIM).agg(
        MESSAGES.sum(),
        pushes=(MINUTES.bitwise_count_ones().cast(pl.Int64) * IS_PUSH).sum(),
        unasked=(MESSAGES * IS_UNASKED).sum(),
        uses=KIND.is_in(["request", "lease"]).any(),
        answers=(MESSAGES * (KIND == "reply")).sum() > 1,  # one may be a push that met a request
    )
    rivals = claims.sort("uses", "messages", "mac", descending=True).group_by("source").head(MOST_RIVALS)
    rivals = rivals.select("source", rival="mac", rival_unasked="unasked", rival_pushes="pushes")
    claims = claims.with_columns(has_address=pl.col("uses").any().over("mac"))
    contests = claims.filter(~pl.col("uses"), pl.col("pushes") > 0).join(rivals, on="source")
    # The links of a bond share out one host's peers, and only the first has an address of its own.
    bonded = ~pl.col("has_address") & (pl.col("answers") | (pl.col("rival_unasked") >= FEWEST_PUSHES))
    return contests.filter(pl.col("mac") != pl.col("rival"), ~bonded).select(*CLAIM, "rival", "rival_pushes")


def _regained(rows: pl.DataFrame, contests: pl.DataFrame) -> pl.DataFrame:
    """Pick the claims that are pushed again after the rival spoke. In a failover, the rival announces itself too."""
    own = rows.filter(IS_PUSH).group_by(*CLAIM, "window").agg(pushed=MINUTES.bitwise_or())
    theirs = rows.group_by("source", "window", rival="mac").agg(spoke=MINUTES.bitwise_or())
    hours = contests.join(own, on=CLAIM).join(theirs, on=["source", "rival", "window"])
    pushed, spoke = pl.col("pushed"), pl.col("spoke")
    pauses = pushed ^ EVERY_MINUTE
    # Adding carries each of the rival's minutes through its pause, into the push that ends it.
    regains = (((pauses + (spoke & pauses)) | spoke) & pushed).bitwise_count_ones().sum()
    contests = hours.group_by(*CLAIM, "rival").agg(regains=regains - pl.first("rival_pushes"))
    return contests.filter(pl.col("regains") >= FEWEST_REGAINS)


def _poisonings(rows: pl.DataFrame) -> pl.DataFrame:
    fast = MESSAGES / MINUTES.bitwise_count_ones() >= FEWEST_A_MINUTE
    lasting = pl.col("last_seen") - pl.col("first_seen") >= SHORTEST_SPAN
    insistent = rows.filter(IS_UNASKED, MESSAGES >= FEWEST_PUSHES, fast, lasting)
    told = insistent.select("mac", "window", source="target", target="source")
    between = insistent.join(told, on=told.columns, how="semi").select(CLAIM).unique()
    contests = _contests(rows)
    found = [between, contests.join(insistent, on=CLAIM, how="semi"), _regained(rows, contests)]
    pushes = rows.filter(IS_PUSH).join(pl.concat(part.select(CLAIM) for part in found), on=CLAIM, how="semi")
    pushes = pushes.join(between.with_columns(between=True), on=CLAIM, how="left")
    return pushes.with_columns(port=pl.lit(None, pl.Int32), flows=pl.lit(1, pl.Int64))


def _explain(rows: pl.DataFrame, claims: pl.DataFrame) -> Finding:
    mac, messages, between = rows["mac"][0], int(rows["messages"].sum()), rows["between"].any()
    taken, is_taken = commonest(rows["source"]), pl.col("source").is_in(rows["source"].implode())
    own = commonest(claims.filter(~is_taken, mac=mac, kind="request")["source"])
    poisoner = next((address for address in own if (":" in address) == (":" in taken[0])), None)
    owners = claims.filter(pl.col("mac") != mac, source=taken[0])["mac"]
    return finding(
        rows.with_columns(source=pl.lit(poisoner)) if poisoner else rows,
        kind="arp_spoofing",
        severity=Severity.HIGH if between else Severity.MEDIUM,
        family="interception",
        anchor=mac,
        summary=f"{mac}{f' ({own[0]})' if own else ''} claimed to be {listed(taken, rows['source'].n_unique())} "
        f"in {counted(messages, 'message')} that nobody asked for, in {time_taken(rows)}.",
        usual=f"{taken[0]} is at {commonest(owners)[0]}" if len(owners) else None,
        could_be="a parental-control or access-control box that redirects traffic this way",
        technique="T1557.002",
        strength=max(messages / FEWEST_PUSHES, 1),
        unmistakable=between,
        forgeable=True,
        evidence={
            "mac": mac,
            "own_addresses": own,
            "claimed": taken,
            "told": commonest(rows["target"]),
            "other_macs": commonest(owners),
            "messages": messages,
        },
    )


def score(scene: Scene) -> Iterator[Finding]:
    claims = scene[CLAIMS]
    if claims.select(IS_PUSH.any()).item():
        yield from (_explain(rows, claims) for rows in each_episode(_poisonings(claims), "mac"))


DETECTOR = Detector("ARP spoofing", (CLAIMS,), score)
