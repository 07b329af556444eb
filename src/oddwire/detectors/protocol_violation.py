"""Judges what the protocols' state machines refused. Most of it is harmless, and is left in its table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, with_episodes
from oddwire.detectors.scans import attempts
from oddwire.detectors.tallies import FIRST_AND_LAST
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW, Finding
from oddwire.records.networks import as_numbers
from oddwire.records.protocols import FIRST_EPHEMERAL_PORT
from oddwire.records.severity import Severity
from oddwire.records.tables import EPOCH
from oddwire.records.wording import counted, listed

MOST_QUIRKY_HOSTS = 10  # what more hosts each do a little is the network's doing, or comes from forged addresses
UNMISTAKABLE = 10  # times the connections that an alert needs
MOST_ROWS = 200_000


@dataclass(frozen=True)
class Concern:
    violations: Mapping[str, str]
    """From a violation's name to its wording."""
    needs: int | None
    """The connections that make it an alert. With fewer, or None, it is context."""
    family: str
    technique: str
    could_be: str
    forgeable: bool = False


PROBES = Concern(
    {
        "syn_with_fin": "SYN with FIN",
        "syn_with_reset": "SYN with RST",
        "xmas_flags": "Xmas flags",
        "no_flags": "no flags at all",
    },
    2,
    attempts.FAMILY,
    "T1046",
    "a vulnerability scanner, or a link that corrupts packets",
    forgeable=True,
)
CONCERNS = (
    PROBES,
    Concern({"syn_to_itself": "a SYN from its own port"}, 1, "land", "T1499.004", "a firewall test", forgeable=True),
    Concern(
        {"conflicting_overlap": "different bytes at one place of the stream"},
        3,
        "forgery",
        "T1557",
        "a filter or a captive portal that injects its own replies",
        forgeable=True,
    ),
    Concern(
        {"conflicting_answers": "two different answers to one DNS question"},
        3,
        "forgery",
        "T1557",
        "a filter that races the real resolver",
        forgeable=True,
    ),
    Concern(
        {"guessed_ids": "a burst of DNS answers with wrong ids"},
        1,
        "forgery",
        "T1557",
        "a test of the resolver's defences",
        forgeable=True,
    ),
    Concern(
        {
            "conflicting_lengths": "an HTTP request with two lengths that disagree",
            "disguised_length": "an HTTP request with a disguised length header",
            "bounce": "an FTP order to connect to another host's service",
            "served_without_login": "an FTP transfer that was served without a login",
            "starttls_injection": "a command hidden behind STARTTLS",
        },
        1,
        "protocol abuse",
        "T1190",
        "a vulnerability scanner, or a home-made client",
    ),
    Concern(
        {
            "transfer_before_login": "an FTP transfer before any login",
            "recipient_before_mail": "SMTP's RCPT before MAIL",
            "data_before_recipient": "SMTP's DATA before RCPT",
        },
        None,
        "protocol abuse",
        "T1190",
        "a broken script",
    ),
)
NUMBERS = {name: number for number, concern in enumerate(CONCERNS) for name in concern.violations}


def _rows(violations: pl.LazyFrame) -> pl.LazyFrame:
    name, time = pl.col("violation"), pl.col("time").fill_null(EPOCH)
    odd_reply = name.is_in([*PROBES.violations]) & ~pl.col("by_src")
    # A client that retries a closed port of its own host may, by chance, be given that port.
    met_itself = (name == "syn_to_itself") & (pl.col("dst_port") >= FIRST_EPHEMERAL_PORT)
    return violations.filter(name.is_in([*NUMBERS]), ~odd_reply, ~met_itself).select(
        "proto",
        name,
        source="src_ip",
        target="dst_ip",
        port="dst_port",
        window=time.dt.truncate(WINDOW),
        flows=pl.lit(1, pl.Int64),
        first_seen=time,
        last_seen=time,
    )


def _keep(rows: pl.DataFrame, room: int) -> pl.DataFrame:
    """Probes go first, since one scan or flood makes so many."""
    return rows.top_k(room, by=[~pl.col("violation").is_in([*PROBES.violations]), "flows", *ACTIVITY_KEYS])


VIOLATIONS = Reduction(
    name="protocol violations",
    table="violations",
    rows=_rows,
    keys=(*ACTIVITY_KEYS, "violation"),
    measures=(pl.sum("flows"), *FIRST_AND_LAST),
    cap=MOST_ROWS,
    keep=_keep,
)


def _explain(rows: pl.DataFrame, concern: Concern) -> Finding:
    names, count, hosts = commonest(rows["violation"]), int(rows["flows"].sum()), rows["target"].n_unique()
    source, peers = rows["source"][0], rows["target"][0] if hosts == 1 else counted(hosts, "host")
    strength = count / concern.needs if concern.needs else 0
    counts = rows.group_by("violation").agg(pl.sum("flows")).sort("violation")
    # A connection may break several rules.
    activity = rows.group_by(ACTIVITY_KEYS).agg(pl.max("flows", "last_seen"), pl.min("first_seen"))
    return finding(
        activity,
        kind="protocol_violation",
        severity=Severity.MEDIUM if strength >= 1 else Severity.LOW,
        family=concern.family,
        anchor=source,
        summary=f"Traffic between {source} and {peers} broke its protocol {counted(count, 'time')}: "
        f"{listed([concern.violations[name] for name in names], len(names))}.",
        could_be=concern.could_be,
        technique=concern.technique,
        strength=strength,
        unmistakable=strength >= UNMISTAKABLE,
        forgeable=concern.forgeable,
        evidence={"violations": dict(counts.rows()), "ports": commonest(rows["port"])},
    )


def _judge(rows: pl.DataFrame, concern: Concern) -> Iterator[Finding]:
    rows = with_episodes(rows, ["source"], pl.col("flows") > 0)
    alerts = pl.sum("flows").over("episode") >= (concern.needs or float("inf"))
    # The Internet's probing of an exposed network is told elsewhere, and is full of odd flags and orders.
    context = rows.filter(~alerts, ~pl.col("stranger"))
    found = rows.filter(alerts, ~pl.col("stranger") | (concern is not PROBES))
    found = pl.concat([found, context]) if context["source"].n_unique() <= MOST_QUIRKY_HOSTS else found
    return (_explain(episode, concern) for episode in each_episode(found, "source"))


def score(scene: Scene) -> Iterator[Finding]:
    if len(rows := scene[VIOLATIONS]):
        exposed = scene[attempts.ATTEMPTS]["background"].any()
        rows = rows.with_columns(number=as_numbers(rows["source"]), concern=pl.col("violation").replace_strict(NUMBERS))
        rows = rows.with_columns(stranger=~scene.home.contain(pl.col("number")) & exposed)
        for (number,), part in sorted(rows.partition_by("concern", as_dict=True).items(), reverse=True):
            yield from _judge(part, CONCERNS[number])


# A capture with no violation has no such rows, which is no blind spot.
DETECTOR = Detector(None, (VIOLATIONS,), score, context=(attempts.ATTEMPTS,))
