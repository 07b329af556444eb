"""The site's incidents as `as_shown` gives them, but as cards. A refresh works only on what a change can reach."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial
from sqlite3 import Connection

import polars as pl

from oddwire.baseline.following import ruling_on, weighed
from oddwire.baseline.likeness import Precedents, sketch_of
from oddwire.incidents.grouping import incident_of, telling
from oddwire.records.allowances import Allowance
from oddwire.records.cards import Card
from oddwire.records.policy import Verdict
from oddwire.site.hiding import Hiding
from oddwire.site.index import Index, card_of
from oddwire.site.store import Store


class Queue:
    def __init__(self, only: Collection[str] | None = None) -> None:
        self._only = only
        self.cards: dict[str, Card] = {}
        """As they were found."""
        self.unhidden: dict[str, Card] = {}
        """Without what the allow-list hides."""
        self.shown: dict[str, Card] = {}
        """Those, with their verdicts."""
        self._revision, self._hiding = 0, Hiding()
        self._entries: list[Allowance] = []
        self._verdicts: Sequence[Verdict] = ()

    def refresh(self, database: Connection, allow: Iterable[Allowance], verdicts: Sequence[Verdict] = ()) -> set[str]:
        """Catch up with the site, and return the ids of the incidents that may have changed."""
        index, store = Index(database), Store(database)
        entries, changed = [entry for entry in allow if not entry.expired], index.since(self._revision, self._only)
        if changed:
            self._hiding.update(changed, filter(None, changed.values()))
        for name, card in changed.items():
            _set(self.cards, name, card)
        stale = changed.keys() | self._hiding.touched_by({*entries} ^ {*self._entries})
        hidden = self._hiding.hidden(stale, entries, store) if stale else {}
        for name in stale:
            card = self.cards.get(name)
            _set(self.unhidden, name, _without(card, hidden[name], store) if card and name in hidden else card)
        stale |= self._reached_by(_differing(verdicts, self._verdicts))
        self._follow(stale, verdicts, store)
        self._revision, self._entries, self._verdicts = index.revision(), entries, verdicts
        return stale

    def judged(self) -> list[Card]:
        """Those that a baseline has weighed, which its promise is about."""
        return [card for name, card in self.unhidden.items() if self.cards[name].p_value]

    def _reached_by(self, verdicts: Sequence[Verdict]) -> set[str]:
        if not verdicts:
            return set()
        sketches = [(verdict, sketch_of(finding)) for verdict in verdicts for finding in verdict.findings]
        alike = {key for _, one in sketches for key in one.likenesses}
        near = {key for verdict, one in sketches if verdict.attack for key in one.shadows}
        return {verdict.incident for verdict in verdicts} | {
            name
            for name, card in self.unhidden.items()
            for one in card.findings
            if not (alike.isdisjoint(one.likenesses) and near.isdisjoint(one.shadows))
        }

    def _follow(self, names: Collection[str], verdicts: Sequence[Verdict], store: Store) -> None:
        if not names:
            return
        precedents, own, in_full = Precedents(verdicts), {one.incident: one for one in verdicts}, cache(store.find)

        def activity(name: str, finding: object) -> pl.DataFrame:
            return in_full(name).findings[[*map(id, self.cards[name].findings)].index(id(finding))].activity

        for name in names:
            if (card := self.unhidden.get(name)) and verdicts:
                theirs = [precedents.verdict_for(one, partial(activity, name, one)) for one in card.findings]
                if ruling := ruling_on(own.get(name), theirs):
                    findings = sorted(map(weighed, card.findings, theirs), key=telling)
                    card = card_of(name, findings, card, ruling)
            _set(self.shown, name, card)


def _set(cards: dict[str, Card], name: str, card: Card | None) -> None:
    if card:
        cards[name] = card
    else:
        cards.pop(name, None)


def _without(card: Card, hidden: Collection[int], store: Store) -> Card | None:
    if not (numbers := [number for number in range(len(card.findings)) if number not in hidden]):
        return None
    rest = [card.findings[number] for number in numbers]
    if len(rest) == 1:
        return card_of(card.id, rest, rest[0])
    in_full = store.find(card.id).findings  # they may share flows
    return card_of(card.id, rest, incident_of(card.id, [in_full[number] for number in numbers]))


def _differing(one: Sequence[Verdict], other: Sequence[Verdict]) -> list[Verdict]:
    first, second = ({(it.incident, it.attack, it.when): it for it in side} for side in (one, other))
    both = first | second
    return [both[key] for key in first.keys() ^ second.keys()]
