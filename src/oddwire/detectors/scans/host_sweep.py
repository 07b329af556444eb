"""One source tries the same probe on many hosts: ICMP, ARP, neighbour discovery or one port."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

import polars as pl

from oddwire.detectors.columns import (
    IS_ICMP,
    IS_SOLICITATION,
    IS_WELL_KNOWN,
    PORT,
    PROTO,
    RESOLVES_ADDRESS,
    SERVICE,
)
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken, with_episodes
from oddwire.detectors.floods.surges import SURGES, attempts_outside_floods
from oddwire.detectors.outcomes import FAILED, IS_PROBE, OUTCOME, SERVED, TOUCHED
from oddwire.detectors.scans import attempts
from oddwire.records.incidents import ACTIVITY_KEYS, Finding
from oddwire.records.protocols import UDP
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, listed

FEWEST_HOSTS = 16  # more than any pool of servers that a client falls back through
BURST_HOSTS, BURST_TIME = 24, timedelta(seconds=10)
FULL_RANGE = 0.8  # hosts in use leave gaps between their addresses, and a sweep leaves none
WIDEST_GAP = 8  # within one stretch of addresses
POLLED_FLOWS, POLLED_PACKETS = 4, 6  # monitors and routers keep asking for the same hosts
FEWEST_SCATTERED_AT_HOME = 20
FEWEST_SCATTERED_OUTSIDE = 50
FEWEST_SCATTERED_ON_CLIENT_PORTS = 500  # in an outage, a browser or a resolver fails everywhere
DHCP_CLIENT = 68
CLIENT_PORTS = [25, 53, 80, 123, 443, 853]

PROBE = ["source", "proto", "port"]
NUMBER, AT_HOME = pl.col("number"), pl.col("at_home")
LAST_BYTE = (NUMBER % 2**8).cast(pl.Int64)
LAST_24_BITS = NUMBER % 2**24  # all that a solicitation's multicast group tells of its host

# These describe one episode's hosts.
FAILURES = (OUTCOME == FAILED).sum()
FAILED_SHARE = FAILURES / pl.len()


def _walks_a_range() -> pl.Expr:
    """Nearly every address of a stretch is tried, and many fail or all are asked at once."""
    no_gaps = pl.len() >= FULL_RANGE * (LAST_BYTE.max() - LAST_BYTE.min() + 1)
    fails = (FAILURES >= FEWEST_HOSTS) & (pl.when(AT_HOME.any()).then(0.25).otherwise(0.75) <= FAILED_SHARE)
    burst = pl.col("first_seen").filter(IS_PROBE).sort().diff(BURST_HOSTS - 1).min() <= BURST_TIME
    return no_gaps & (fails | (burst & ((OUTCOME == TOUCHED).sum() > 0) & (IS_PROBE.mean() >= 0.75)))


def _scattered_at_home() -> pl.Expr:
    return (FAILURES >= FEWEST_SCATTERED_AT_HOME) & (FAILED_SHARE >= 0.5)


def _scattered_outside() -> pl.Expr:
    on_client_port = (PORT.is_in(CLIENT_PORTS) & ~IS_ICMP).any()
    fewest = pl.when(on_client_port).then(FEWEST_SCATTERED_ON_CLIENT_PORTS).otherwise(FEWEST_SCATTERED_OUTSIDE)
    return (fewest <= FAILURES) & (FAILED_SHARE >= 0.8)


def _matching(rows: pl.DataFrame, by: list[str], rule: pl.Expr, *, in_stretches: bool = False) -> pl.DataFrame:
    rows = with_episodes(attempts.often_probing(rows, by, FEWEST_HOSTS), by, IS_PROBE)
    hosts = rows.group_by("episode", NUMBER).agg(
        pl.max("outcome", "packets"), pl.sum("flows"), pl.min("first_seen"), pl.first("at_home", "proto", "port")
    )
    again = pl.col("flows") >= POLLED_FLOWS
    polled = (RESOLVES_ADDRESS & again) | ((OUTCOME == TOUCHED) & (again | (pl.col("packets") >= POLLED_PACKETS)))
    hosts = hosts.with_columns(outcome=pl.when(polled).then(SERVED).otherwise(OUTCOME))
    jumps = ((LAST_BYTE.diff() > WIDEST_GAP) & in_stretches).fill_null(False)
    hosts = hosts.sort("episode", NUMBER).with_columns(stretch=pl.col("episode") + jumps.cum_sum())
    hosts = hosts.join(hosts.group_by("stretch").agg(matches=rule).filter("matches"), on="stretch", how="semi")
    return attempts.without_routine(rows.join(hosts, on=["episode", "number"], how="semi"))


def _without_routers(rows: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
    """A router resolves an address the moment that another host probes it, and the sweep is that host's."""
    resolutions = rows.filter(RESOLVES_ADDRESS).with_columns(host=LAST_24_BITS).sort("first_seen")
    probes = summary.filter(IS_PROBE, ~RESOLVES_ADDRESS, AT_HOME).select("first_seen", host=LAST_24_BITS, by="source")
    resolutions = resolutions.join_asof(
        probes.sort("first_seen", "by"),
        on="first_seen",
        by="host",
        strategy="nearest",
        tolerance=attempts.MARGIN,
        check_sortedness=False,
    )
    own = resolutions.filter(pl.col("by").is_null() | (pl.col("by") == pl.col("source")))
    return pl.concat([rows.filter(~RESOLVES_ADDRESS), own.select(rows.columns)])


def _without_swarms(rows: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
    """Peers each pick a port, so in a swarm even the favourite port reaches fewer hosts than the rare ones do."""
    ports = summary.filter(~AT_HOME, ~IS_WELL_KNOWN).join(rows, on="source", how="semi")
    ports = ports.group_by(PROBE).agg(peers=NUMBER.n_unique()).filter(pl.col("peers") < FEWEST_HOSTS)
    rows = rows.join(ports.group_by("source").agg(pl.sum("peers")), on="source", how="left")
    dominates = NUMBER.n_unique().over(PROBE) >= pl.col("peers").fill_null(0)
    return rows.filter(IS_WELL_KNOWN | dominates).select(summary.columns)


def sweeps(summary: pl.DataFrame) -> pl.DataFrame:
    """Pick the rows that belong to sweeps."""
    rows = attempts.often_probing(summary.filter(~pl.col("background")), PROBE, FEWEST_HOSTS)
    if rows.is_empty():
        return rows
    # A DHCP server makes sure that an address is free before it offers it.
    offers = summary.filter(PROTO == UDP, PORT == DHCP_CLIENT)
    rows = rows.join(offers, on=["source", "target"], how="anti")
    rows = _without_routers(rows, summary).with_columns(
        number=pl.when(IS_SOLICITATION).then(LAST_24_BITS).otherwise(NUMBER), at_home=AT_HOME | RESOLVES_ADDRESS
    )
    # A switch floods requests for an address but not the replies, so their failure alone says little.
    routed = rows.filter(~RESOLVES_ADDRESS)
    found = [
        _matching(rows.with_columns(block=NUMBER // 2**8), [*PROBE, "block"], _walks_a_range(), in_stretches=True),
        _matching(routed.filter(AT_HOME), PROBE, _scattered_at_home()),
        _matching(_without_swarms(routed.filter(~AT_HOME), summary), PROBE, _scattered_outside()),
    ]
    rows = pl.concat(part.select(rows.columns) for part in found).unique(ACTIVITY_KEYS)
    # Fold the answers to solicitations into their questions.
    return rows.with_columns(OUTCOME.max().over(*PROBE, "window", NUMBER)).filter(pl.col("packets") > 0)


def _explain(usual: str | None, rows: pl.DataFrame) -> Finding:
    source, hosts, services = (rows["source"][0], rows["target"].n_unique(), rows.select(SERVICE)["service"])
    answered = rows.filter(OUTCOME != FAILED)["target"]
    probes = commonest(services)
    lowest, highest = rows.sort(NUMBER, "target")["target"].gather([0, -1])
    return finding(
        rows,
        kind="host_sweep",
        severity=Severity.MEDIUM,
        family=attempts.FAMILY,
        anchor=source,
        summary=f"{source} probed {counted(hosts, 'address')} from {lowest} to {highest} "
        f"with {listed(probes, services.n_unique())} in {time_taken(rows)}; "
        f"{f'{answered.n_unique():,}' if len(answered) else 'none'} answered.",
        usual=usual,
        technique="T1018",
        strength=hosts / FEWEST_HOSTS,
        forgeable=attempts.is_forgeable(rows),
        could_be="an inventory tool, or an app that looks for printers and other devices",
        evidence={
            "hosts_tried": hosts,
            "hosts_answered": answered.n_unique(),
            "answered": commonest(answered),
            "probes": probes,
            "lowest_address": lowest,
            "highest_address": highest,
        },
    )


def score(scene: Scene) -> Iterator[Finding]:
    summary = attempts_outside_floods(scene)
    if len(rows := sweeps(summary)):
        most = attempts.most_failures(summary, rows, PROBE, "target")
        usual = f"no other host fails to reach more than {counted(most, 'address')} in one way" if most else None
        yield from scene.explained(partial(_explain, usual), each_episode(rows, "source"))


DETECTOR = Detector("host sweeps", (attempts.ATTEMPTS,), score, context=(SURGES,))
