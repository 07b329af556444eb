"""Many sources probe at the same time, and none repeats what another has tried."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors.columns import IS_ARP, IS_ICMP, IS_SOLICITATION, IS_WELL_KNOWN, PORT, PROTO, SERVICE
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.control.calls import CALLS
from oddwire.detectors.episodes import commonest, time_taken
from oddwire.detectors.floods.surges import SURGES, attempts_outside_floods
from oddwire.detectors.outcomes import FAILED, IS_PROBE, OUTCOME
from oddwire.detectors.scans.attempts import ATTEMPTS
from oddwire.detectors.scans.host_sweep import CLIENT_PORTS
from oddwire.detectors.scans.port_scan import FAILURE_WEIGHT
from oddwire.detectors.together import spectrum
from oddwire.detectors.together.groups import ROUTE, WHEN, Group, finding_of, merged, rhythm_of, watched
from oddwire.records.incidents import Finding
from oddwire.records.protocols import UDP
from oddwire.records.wording import counted, listed

SLOTS = (10, 60, 300, 1800)  # seconds
FEWEST_SOURCES = 10
FEWEST_PROBES, MOST_PROBES = 2, 500  # of one source in a day; with more it is a scanner in its own right
ENOUGH_EVIDENCE = 50  # in failed well-known ports, as for a scan of several hosts
SHARED_OUT = 0.7  # of the probes are distinct; clients of a dead service and stray scanners try the same ones
STANDS_OUT = 1 / 3  # of all the probes during the group's time
AT_WORK = 0.25  # of the members in the busiest slot

SOURCE, SECOND, AIM = pl.col("source"), pl.col("second"), pl.col("aim")
_AIM = pl.struct("target", "proto", "port").hash().alias("aim")
_IS_ITS_OWN = SOURCE.n_unique().over(AIM) <= 2  # a second source may retry it
# Calls and games try the high UDP ports of every peer's addresses as they start.
_EVIDENCE = ((OUTCOME == FAILED) & ((PROTO != UDP) | IS_WELL_KNOWN)) * FAILURE_WEIGHT
_COULD_BE_SCANNED = pl.col("at_home") | (IS_WELL_KNOWN & ~PORT.is_in(CLIENT_PORTS) & ~IS_ICMP)


def _could_be_enough(probes: pl.DataFrame) -> bool:
    enough = probes["source"].n_unique() >= FEWEST_SOURCES
    return enough and probes.unique("aim")["evidence"].sum() >= ENOUGH_EVIDENCE


def _shared_out(rows: pl.DataFrame, probes: pl.DataFrame, slot: int) -> pl.DataFrame:
    """Narrow the members' probes to their time together, and give none unless they make one scan."""
    crowds = rows.group_by(SECOND // slot).agg(crowd=SOURCE.n_unique())
    slots = crowds.filter(pl.col("crowd") >= AT_WORK * pl.max("crowd"))["second"]
    during = (SECOND // slot).is_in(pl.concat([slots - 1, slots, slots + 1]).implode())
    tried = rows.filter(during)
    shares = (SOURCE.n_unique().over(key) >= spectrum.CORE for key in ("target", PORT))
    rows = tried.filter(_IS_ITS_OWN).filter(pl.any_horizontal(shares)).filter(pl.len().over(SOURCE) >= FEWEST_PROBES)
    is_scan = (
        _could_be_enough(rows)
        and rows["aim"].n_unique() >= SHARED_OUT * len(tried.unique(ROUTE))
        and len(rows) >= STANDS_OUT * len(probes.filter(during))
        # One scanner does not make a group of its bystanders.
        and rows["source"].unique_counts().top_k(FEWEST_SOURCES // 2).sum() <= SHARED_OUT * len(rows)
    )
    return rows if is_scan else rows.clear()


def _groups_of_a_day(probes: pl.DataFrame, calls: pl.Series, seconds: pl.Series) -> Iterator[Group]:
    own = probes.filter(AIM.n_unique().over(SOURCE).is_between(FEWEST_PROBES, MOST_PROBES))
    if not _could_be_enough(unrepeated := own.filter(_IS_ITS_OWN)):
        return
    hosts = spectrum.busiest_hosts(unrepeated)
    for slot in SLOTS:
        seen = watched(seconds, slot)
        kept = seen.reshape(-1, spectrum.BLOCK).any(axis=1).repeat(spectrum.BLOCK)  # a short input is spared the day
        marks, rhythm = spectrum.activity(hosts, own, slot)[:, kept], rhythm_of(calls, slot)[kept]
        for mode in spectrum.modes(spectrum.without_rhythm(marks, seen[kept], rhythm)):
            if len(rows := _shared_out(own.filter(SOURCE.is_in(hosts[mode.members].implode())), probes, slot)):
                evidence = rows.unique("aim")["evidence"].sum() / ENOUGH_EVIDENCE
                yield Group(rows, mode, slot, min(mode.strength, float(evidence)))


def _explain(group: Group) -> Finding:
    rows, members = group.rows, sorted(group.members)
    hosts, services = rows["target"].n_unique(), rows.select(SERVICE)["service"]
    return finding_of(
        group,
        {"ports_tried": services.n_unique(), "probes": commonest(services), "targets": commonest(rows["target"])},
        family="shared scan",
        summary=f"{counted(len(members), 'source')} ({listed(members, len(members))}) shared out "
        f"{counted(rows['aim'].n_unique(), 'probe')} of {counted(services.n_unique(), 'port')} on "
        f"{rows['target'][0] if hosts == 1 else counted(hosts, 'host')} in {time_taken(rows)}.",
        technique="T1595.001" if rows["outside"].all() else "T1046",
        forgeable=True,
        could_be="a scanning service or an inventory tool that works from many addresses",
    )


def score(scene: Scene) -> Iterator[Finding]:
    if (attempts := attempts_outside_floods(scene)).is_empty():
        return
    probes = attempts.filter(IS_PROBE, ~IS_ARP, ~IS_SOLICITATION, _COULD_BE_SCANNED)
    if probes["source"].n_unique() < FEWEST_SOURCES:
        return
    probes = probes.select(*ROUTE, "flows", "first_seen", "last_seen", _AIM, evidence=_EVIDENCE, **WHEN)
    # What answers others at other times is down, not scanned.
    probes = probes.filter(~AIM.is_in(scene[CALLS].select(_AIM).to_series().implode()))
    if not _could_be_enough(probes):
        return
    calls = scene[CALLS].select(**WHEN)
    times = pl.concat([calls, attempts.select(**WHEN)]).unique()
    probes = probes.with_columns(outside=~scene.home.hold("source"))
    groups: list[Group] = []
    for (day, _), rows in probes.sort("day", "outside").group_by("day", "outside", maintain_order=True):
        found = _groups_of_a_day(rows, calls.filter(day=day)["second"], times.filter(day=day)["second"])
        groups += merged(found, adding=False)
    yield from map(_explain, merged(groups))


DETECTOR = Detector("scans shared among many sources", (ATTEMPTS,), score, context=(SURGES, CALLS))
