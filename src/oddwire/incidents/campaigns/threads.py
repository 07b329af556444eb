"""Gathers linked incidents into campaigns. A change is worked out only for the stories that it touches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from oddwire.incidents.campaigns.links import Part, links_by
from oddwire.incidents.campaigns.ties import ties_of
from oddwire.records.campaigns import Campaign, Link, Membership, Role, Step, Tie
from oddwire.records.cards import Card, Sketch
from oddwire.records.incidents import Incident, Scan
from oddwire.records.wording import counted, duration, kind_in_words

MOST_KINDS = 5  # in a summary


class Threads:
    def __init__(self) -> None:
        self._incidents: dict[str, Incident | Card] = {}
        self._values: dict[str, set[str]] = {}  # of each incident
        self._parts: dict[str, dict[str, list[Part]]] = {}  # by value, then by incident
        self._links: dict[str, list[tuple[str, Link]]] = {}  # by value
        self._campaigns: dict[str, Campaign] = {}
        self._places: dict[str, tuple[Campaign, int]] = {}

    def update(self, changed: Mapping[str, Incident | Card | None]) -> None:
        """None stands for an incident that is gone."""
        loose = set(changed)
        for value in {value for name, incident in changed.items() for value in self._put(name, incident)}:
            before = self._links.pop(value, [])
            if not self._parts[value]:
                del self._parts[value]
            elif len(self._parts[value]) > 1:
                self._links[value] = links_by(value, chain.from_iterable(self._parts[value].values()))
            for later, link in chain(before, self._links.get(value, ())):
                loose.update((later, link.earlier))
        for name in [*loose]:
            for step in self._campaigns.pop(self._places[name][0].id).steps if name in self._places else ():
                loose.add(step.id)
                del self._places[step.id]
        for campaign in self._gathered(loose):
            self._campaigns[campaign.id] = campaign
            self._places |= {step.id: (campaign, place) for place, step in enumerate(campaign.steps)}

    def campaigns(self) -> list[Campaign]:
        return _ranked(self._campaigns.values())

    def place_of(self, name: str) -> tuple[Campaign, int] | None:
        """Give an incident's campaign, and its position among the steps."""
        return self._places.get(name)

    def placed(self, incident: Incident, name: str | None = None) -> Incident:
        """`name` is its id among those that were threaded, if that is another."""
        if not (found := self.place_of(name or incident.id)):
            return incident
        campaign, place = found
        size, links = len(campaign.steps), campaign.steps[place].links
        return replace(incident, campaign=Membership(campaign.id, campaign.summary, place + 1, size, links))

    def through(self, scan: Scan, names: Mapping[str, str] | None = None) -> Scan:
        incidents = tuple(self.placed(incident, (names or {}).get(incident.id)) for incident in scan)
        own = {incident.campaign.id for incident in incidents if incident.campaign}
        return replace(scan, incidents=incidents, campaigns=tuple(_ranked(self._campaigns[name] for name in own)))

    def _put(self, name: str, incident: Incident | Card | None) -> set[str]:
        """Return the values that it had or now has."""
        before, ties = self._values.pop(name, set()), _ties(incident) if incident else ()
        self._incidents.pop(name, None)
        for value in before:
            del self._parts[value][name]
        if not (incident and ties):
            return before
        self._incidents[name], self._values[name] = incident, {tie.value for tie in ties}
        first, last = incident.first_seen.timestamp(), incident.last_seen.timestamp()
        for role, value in ties:
            part = Part(first, name, role, last, incident.source, incident.target, incident.kind)
            self._parts.setdefault(value, {}).setdefault(name, []).append(part)
        return before | self._values[name]

    def _gathered(self, names: set[str]) -> Iterator[Campaign]:
        """No link leads out of these incidents."""
        links: defaultdict[str, list[Link]] = defaultdict(list)
        neighbours: defaultdict[str, list[str]] = defaultdict(list)
        for value in sorted({value for name in names for value in self._values.get(name, ())}):
            for later, link in self._links.get(value, ()):
                if later in names:
                    links[later].append(link)
                    neighbours[later].append(link.earlier)
                    neighbours[link.earlier].append(later)
        while neighbours:
            first, waiting = neighbours.popitem()
            members = [first]
            while waiting:
                if (name := waiting.pop()) in neighbours:
                    members.append(name)
                    waiting += neighbours.pop(name)
            yield _campaign([_step(self._incidents[name], links[name]) for name in members])


def threaded(scan: Scan) -> Scan:
    (threads := Threads()).update({incident.id: incident for incident in scan})
    return threads.through(scan)


def _ties(incident: Incident | Card) -> set[Tie]:
    """A benign verdict turns all that it covers into context."""
    alerts = (one for one in incident.findings if one.severity.is_alert)
    ties = {tie for one in alerts for tie in (one.ties if isinstance(one, Sketch) else ties_of(one))}
    return {
        tie
        for tie in ties
        if tie.role is not Role.UNPROVEN or (incident.source and (Role.ACTOR, tie.value) not in ties)
    }


def _step(incident: Incident | Card, links: Sequence[Link]) -> Step:
    return Step(
        id=incident.id,
        kind=incident.kind,
        severity=incident.severity,
        summary=incident.summary,
        first_seen=incident.first_seen,
        last_seen=incident.last_seen,
        links=tuple(dict.fromkeys(links) if len(links) > 1 else links),
    )


def _campaign(steps: list[Step]) -> Campaign:
    steps.sort(key=lambda step: (step.first_seen, step.id))
    first, last = steps[0].first_seen, max(step.last_seen for step in steps)
    kinds = [*map(kind_in_words, dict.fromkeys(step.kind for step in steps))]
    story = ", then ".join(kinds[:MOST_KINDS] + ["more"] * (len(kinds) > MOST_KINDS))
    return Campaign(
        id=steps[0].id,
        severity=max({step.severity for step in steps}, key=lambda severity: severity.rank),
        summary=f"{story[0].upper()}{story[1:]}: {counted(len(steps), 'incident')} in {duration(last - first)}.",
        first_seen=first,
        last_seen=last,
        steps=tuple(steps),
    )


def _ranked(campaigns: Iterable[Campaign]) -> list[Campaign]:
    """The worst first, and among those the latest."""
    return sorted(campaigns, key=lambda one: (one.severity.rank, one.last_seen, one.id), reverse=True)
