"""Links the incidents that have one address, name, fingerprint or payload in common. Each gets few links, not all."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from oddwire.records.campaigns import Link, Role

DAY = 86_400
LONGEST_PAUSE = 7 * DAY  # hosts get cleaned, and addresses change hands
MOST_DEEDS = 12  # what takes part in more different things without a pause is a hub, such as a NAT gateway

SHARED: dict[Role, tuple[Any, str]] = {
    Role.ACTOR: ("actor", "both come from {}"),
    Role.SERVER: ("actor", "both call {}"),
    Role.FINGERPRINT: ("fingerprint", "both show the JA4 {}, which is rare here"),
    Role.PAYLOAD: ("payload", "both carry the same payload, which is rare here"),
}
CALLED_BACK = "{} acts in one and is called in the other"
UNPROVEN = "both name {}, though one does not prove that address"
TURNED = {Role.BREACHED: "{} was broken into, and then acted", Role.ATTACKED: "{} was attacked, and then began to act"}


class Part(NamedTuple):
    """What one incident has to do with one value. Parts sort in time order."""

    first_seen: float
    id: str
    role: Role
    last_seen: float
    source: str | None
    target: str | None
    kind: str


def links_by(value: str, parts: Iterable[Part]) -> list[tuple[str, Link]]:
    """Give each link with the id of its later incident."""
    ordered = sorted(parts)
    runs = [*_runs(part for part in ordered if part.role in SHARED)]
    plain = [run for run in runs if len({(part.kind, part.target) for part in run}) <= MOST_DEEDS]
    links = [_shared(value, *pair) for run in plain for pair in pairwise(run)]
    if plain or not runs:
        proven = [part for run in plain for part in run]
        unproven = [part for part in ordered if part.role is Role.UNPROVEN]
        acts = sorted([*(part for part in proven if part.role is Role.ACTOR), *unproven])
        links += _unproven(value, unproven, proven)
        links += _turned(value, [part for part in ordered if part.role in TURNED], acts)
    return [(later, link) for later, link in links if later != link.earlier]


def _runs(parts: Iterable[Part]) -> Iterator[list[Part]]:
    run: list[Part] = []
    end = -float("inf")
    for part in parts:
        if run and part.first_seen - end > LONGEST_PAUSE:
            yield run
            run = []
        run.append(part)
        end = max(end, part.last_seen)
    if run:
        yield run


def _shared(value: str, earlier: Part, later: Part) -> tuple[str, Link]:
    by, reason = SHARED[later.role]
    return later.id, Link(earlier.id, by, value, (reason if earlier.role is later.role else CALLED_BACK).format(value))


def _unproven(value: str, unproven: Sequence[Part], proven: Sequence[Part]) -> Iterator[tuple[str, Link]]:
    """Each hangs on one neighbour. So a forger can add to a story, but neither join two nor break one."""
    for part in unproven:
        place = bisect(proven, part)
        pairs = (sorted([other, part]) for other in proven[max(place - 1, 0) : place + 1])
        if pair := next((pair for pair in pairs if _pause(*pair) <= LONGEST_PAUSE), None):
            yield pair[1].id, Link(pair[0].id, "actor", value, UNPROVEN.format(value))


def _turned(value: str, intrusions: Sequence[Part], acts: Sequence[Part]) -> Iterator[tuple[str, Link]]:
    """Link a break-in to the host's next act. A mere attack must be the only one to explain a change in the host."""
    if not (intrusions and acts):
        return
    before: dict[int, list[Part]] = {}
    for intrusion in intrusions:
        if (place := bisect(acts, intrusion)) < len(acts):
            before.setdefault(place, []).append(intrusion)
    proven = (act for act in acts if act.role is Role.ACTOR)
    openers = {run[0] for run in (*_runs(acts), *_runs(proven))}
    for place, earlier in before.items():
        act = acts[place]
        causes = [one for one in earlier if one.role is Role.BREACHED and _pause(one, act) <= LONGEST_PAUSE]
        attacks = [one for one in earlier if _pause(one, act) <= DAY]
        if not causes and act in openers and len({one.source or one.id for one in attacks}) == 1:
            # Anomalies come every day, so one after another proves nothing.
            causes = [one for one in attacks if not one.kind == act.kind == "anomaly"]
        yield from ((act.id, Link(one.id, "victim", value, TURNED[one.role].format(value))) for one in causes)


def _pause(earlier: Part, later: Part) -> float:
    return later.first_seen - earlier.last_seen
