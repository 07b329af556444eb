"""Filters, counts and orders the queue."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import polars as pl

from oddwire.records.cards import Card
from oddwire.records.incidents import Incident
from oddwire.site.hiding import among
from oddwire.site.queue import Queue

IN_SIGHT = ("open", "benign", "attack")
COLUMNS = {
    **dict.fromkeys(("id", "kind", "severity", "state", "text", "hosts"), pl.String),
    **dict.fromkeys(("mildness", "p_value", "fewness", "first_seen", "last_seen"), pl.Float64),
}
ORDERS = {
    "urgent": [*map(pl.col, ("mildness", "p_value", "fewness", "first_seen", "id"))],  # as `ranked` has it
    "latest": [-pl.col("last_seen"), pl.col("id")],
}


@dataclass(frozen=True, kw_only=True)
class Filter:
    severity: Sequence[str] = ()
    kind: Sequence[str] = ()
    state: Sequence[str] = IN_SIGHT
    host: str | None = None
    text: str = ""
    since: datetime | None = None
    until: datetime | None = None


class Page(NamedTuple):
    cards: list[tuple[Card, str]]
    """Each with its state."""
    total: int
    counts: dict[str, dict[str, int]]


class Listing:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._rows = queue, pl.DataFrame(schema=COLUMNS)

    def update(self, names: Collection[str]) -> None:
        if names:
            rows = [_row(*self._card(name)) for name in names if name in self._queue.cards]
            fresh = pl.DataFrame(rows, COLUMNS, orient="row")
            self._rows = pl.concat([self._rows.filter(~among(names)), fresh], rechunk=True)

    def page(self, wanted: Filter, order: Literal["urgent", "latest"], offset: int, limit: int) -> Page:
        rows = self._rows.filter(True, *_conditions(wanted)).drop("text", "hosts")
        chosen = {"severity": wanted.severity, "kind": wanted.kind, "state": wanted.state}
        facets = {name: pl.col(name).is_in([*values]) for name, values in chosen.items() if values}
        counts = {
            name: dict(rows.filter(True, *(facets[it] for it in facets if it != name))[name].value_counts().rows())
            for name in chosen
        }
        rows = rows.filter(True, *facets.values())
        names = rows.lazy().sort(ORDERS[order]).slice(min(offset, len(rows)), limit).collect()["id"]
        return Page([*map(self._card, names)], len(rows), counts)

    def _card(self, name: str) -> tuple[Card, str]:
        card = self._queue.shown.get(name)
        return (card, state_of(card)) if card else (self._queue.cards[name], "allowed")


def state_of(incident: Card | Incident) -> str:
    """What merely follows an attack still needs an analyst, and so does an alert that has outgrown a benign verdict."""
    if not (verdict := incident.verdict):
        return "open"
    is_settled = verdict.incident == incident.id if verdict.attack else not incident.severity.is_alert
    return verdict.word if is_settled else "open"


def _row(card: Card, state: str) -> tuple[object, ...]:
    words = (card.id, str(card.port or ""), *(f"{one.kind} {one.summary}" for one in card.findings))
    text, hosts = " ".join(words).lower(), f" {' '.join(one.hosts for one in card.findings)} "
    urgency = -card.severity.rank, card.p_value or 0, -card.flow_count, card.first_seen.timestamp()
    return card.id, card.kind, card.severity.value, state, text, hosts, *urgency, card.last_seen.timestamp()


def _conditions(wanted: Filter) -> list[pl.Expr]:
    text, hosts = pl.col("text").str, pl.col("hosts").str
    conditions = [
        text.contains(word, literal=True) | hosts.contains(word, literal=True) for word in wanted.text.lower().split()
    ]
    if wanted.host:
        conditions.append(hosts.contains(f" {wanted.host} ", literal=True))
    if wanted.since:
        conditions.append(pl.col("last_seen") >= _seconds(wanted.since))
    if wanted.until:
        conditions.append(pl.col("first_seen") <= _seconds(wanted.until))
    return conditions


def _seconds(time: datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
