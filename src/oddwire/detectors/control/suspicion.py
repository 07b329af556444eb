"""No one sign tells control from an updater, so signs add up. docs/behaviours/control.md gives the reasons."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from oddwire.detectors.columns import IS_ICMP, PORT, PROTO, SERVICE
from oddwire.detectors.contract import Scene
from oddwire.detectors.control import ports
from oddwire.detectors.control.calls import ANSWERS, HELLOS, REQUESTS
from oddwire.detectors.control.places import NAME, TARGET, Places
from oddwire.detectors.episodes import commonest, finding
from oddwire.detectors.tallies import FIRST_AND_LAST
from oddwire.records.incidents import ACTIVITY_KEYS, QUIET_GAP, WINDOW, Finding, Picture
from oddwire.records.protocols import TCP
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

FAMILY = "control"
NAMES = (ANSWERS, HELLOS, REQUESTS)
NOTEWORTHY, ALERT, UNMISTAKABLE = 3, 4, 7
PEERS_OF_A_SHARER, HOSTS_OF_A_NETWORK = 10, 10

Channel: TypeAlias = dict[str, Any]


class Sign(NamedTuple):
    points: int
    says: str
    holds: pl.Expr


_USERS, _SIBLINGS, _SERVICE = pl.col("users"), pl.col("siblings"), pl.col("service")
INSIDE = pl.col("inside")
_PORT_SAYS_NOTHING = ports.NEGOTIATES_PORTS | pl.col("has_ftp") | (pl.col("peers") >= PEERS_OF_A_SHARER)
_ODD_PORT = ports.IS_ODD_PORT & ~ports.FITS_ITS_PORT & ~_PORT_SAYS_NOTHING
_UNRECOGNISED = _SERVICE.is_null() & pl.col("knows_protocols") & (pl.col("sent") > 0) & pl.col("states_name").is_null()
_MISFIT = ports.IS_BORROWED_PORT & (_UNRECOGNISED | _SERVICE.is_in(["irc", "ssh", "telnet", "vnc"]))
# Peers, calls, VPNs and pings go to bare addresses as a rule.
_NEEDS_A_NAME = ~INSIDE & ~IS_ICMP & ~(ports.IS_ODD_PORT & _PORT_SAYS_NOTHING) & ~ports.IS_CALL_OR_VPN
UNRESOLVED = pl.col("unresolved") & (pl.col("resolves") >= 0.5)

ALONE = Sign(1, "no other host uses the place", (_USERS == 1) & (pl.col("hosts") >= HOSTS_OF_A_NETWORK) & ~INSIDE)
_OF_THE_PLACE = (
    Sign(2, "an unusual port", _ODD_PORT),
    Sign(1, "an attack tool's default port", ports.IS_TOOLS_PORT & ~_PORT_SAYS_NOTHING),
    Sign(1, "a spare web port", ports.IS_SPARE_WEB_PORT),
    Sign(1, "an unrecognised protocol", _UNRECOGNISED & (_ODD_PORT | ports.IS_SPARE_WEB_PORT)),
    Sign(2, "a protocol that does not fit its port", _MISFIT),
    Sign(4, "echoes that carry data", pl.col("misfit")),
    Sign(2, "a bare address", NAME.is_null() & _NEEDS_A_NAME & (UNRESOLVED | ~pl.col("states_name"))),
    Sign(1, "a name that was never looked up", NAME.is_not_null() & _NEEDS_A_NAME & UNRESOLVED),
    Sign(-2, "its domain has other names in use", _SIBLINGS >= 1),
    Sign(-1, "its domain has many names in use", _SIBLINGS >= 3),
    Sign(-2, "the host also uses the addresses beside it", NAME.is_null() & (pl.col("neighbours") >= 1)),
    Sign(-2, "several hosts use the place", (_USERS >= 3) & ~_ODD_PORT & ~ports.IS_SPARE_WEB_PORT),
    Sign(-5, "many hosts use the place", _USERS >= 12),
)

# What the minutes of a channel add up to.
TOTALS = (
    pl.first("source", "place", "name", "proto", "port"),
    pl.min("target", "first_seen"),
    pl.max("last_seen", "longest", "service", "misfit"),
    pl.sum("flows", "sent", "received"),
    TARGET.n_unique().alias("addresses"),
)


def with_open_flows(calls: pl.DataFrame) -> pl.DataFrame:
    """Count the flows that have not ended yet."""
    sizes = {name: pl.max_horizontal(name, f"most_{name}") for name in ("sent", "received")}
    return calls.with_columns(pl.col("flows").clip(1), **sizes)


def by_episode(rows: pl.DataFrame) -> pl.DataFrame:
    """Make each episode of a channel a channel of its own, so that a month of little does not add up to much."""
    first, last = (pl.col(name).dt.truncate(WINDOW) for name in ("first_seen", "last_seen"))
    begins = (first - last.cum_max().shift().over("channel") > QUIET_GAP).fill_null(True)
    return rows.sort("channel", "first_seen").with_columns(channel=begins.cum_sum())


def weighed(places: Places, channels: pl.DataFrame, signs: Sequence[Sign]) -> pl.DataFrame:
    """Return the noteworthy channels with their `points` and `signs`, the strongest first."""
    signs = [sign._replace(holds=sign.holds.fill_null(False)) for sign in (*signs, *_OF_THE_PLACE)]
    rows = places.described(channels).lazy()
    rows = rows.with_columns(points=pl.sum_horizontal(sign.holds * sign.points for sign in signs))
    said = (pl.when(sign.holds).then(pl.lit(f"{sign.says} ({sign.points:+})")) for sign in signs)
    rows = rows.filter(pl.col("points") >= NOTEWORTHY).with_columns(SERVICE.alias("door"), signs=pl.concat_list(said))
    order = [-pl.col("points"), -pl.col("flows"), "source", "place", PORT, PROTO, "first_seen"]
    return rows.with_columns(pl.col("signs").list.drop_nulls()).sort(order).collect()


def findings(
    scene: Scene, kind: str, channels: pl.DataFrame, rows: pl.DataFrame, explain: Callable[[Channel], dict[str, Any]]
) -> Iterator[Finding]:
    """`rows` hold each channel's traffic. `explain` gives a summary, a technique, an innocent cause and evidence."""
    rows = rows.join(channels, on="channel", how="semi").with_columns(window=pl.col("first_seen").dt.truncate(WINDOW))
    extent = pl.sum("flows").cast(pl.Int64), *FIRST_AND_LAST
    hours = rows.group_by("channel", *ACTIVITY_KEYS).agg(extent)
    activities = hours.sort("window", "target").partition_by("channel", as_dict=True)

    def of_channel(channel: Channel) -> Finding:
        points, activity, told = channel["points"], activities[channel["channel"],], explain(channel)
        told["evidence"] |= {"signs": channel["signs"], "addresses": commonest(activity["target"])}
        return finding(
            activity,
            kind=kind,
            severity=Severity.HIGH if points >= UNMISTAKABLE else Severity.MEDIUM if points >= ALERT else Severity.LOW,
            family=FAMILY,
            anchor=f"{channel['source']} {channel['place']}",
            usual=_usual(channel),
            domains=(channel["name"],) if channel["name"] else (),
            strength=points / ALERT,
            unmistakable=points >= UNMISTAKABLE,
            **told,
        )

    return scene.explained(of_channel, channels.iter_rows(named=True))


def where(channel: Channel) -> str:
    rotation = f" at {counted(channel['addresses'], 'address')}" if channel["addresses"] > 1 else ""
    return f"{channel['place']}{rotation} on {channel['door']}"


def balance(channel: Channel) -> Picture:
    return Picture("direction", "bytes", ["sent", "received"], [channel["sent"], channel["received"]], bars=True)


def technique(channel: Channel) -> str:
    if channel["service"] in ("http", "tls", "quic"):
        return "T1071.001"
    if channel["service"]:
        return "T1071"
    return "T1571" if channel["proto"] == TCP and channel["port"] not in (80, 443) else "T1095"


def _usual(channel: Channel) -> str:
    others = channel["users"] - 1
    facts = [f"{counted(others, 'other host')} called it too" if others else "no other host called it"]
    if channel["unresolved"] and channel["resolves"] >= 0.5 and not channel["inside"]:
        facts.append(f"no look-up named it, as one did {channel['resolves']:.0%} of this host's destinations")
    if channel["name"]:
        names = counted(channel["siblings"], "other name") if channel["siblings"] else "no other names"
        facts.append(f"{names} of {channel['domain']} in use")
    return "; ".join(facts)
