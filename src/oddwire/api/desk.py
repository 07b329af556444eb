"""A site that is held open, for a front that asks often: its queue stays in memory and follows each change."""

from sqlite3 import Connection
from threading import Lock
from typing import Literal

from oddwire.api.learning import status_of
from oddwire.api.verdicts import worth_a_verdict
from oddwire.baseline.following import as_shown
from oddwire.incidents.campaigns.threads import Threads
from oddwire.readers.inputs import PathLike
from oddwire.records.allowances import Allowance
from oddwire.records.campaigns import Campaign
from oddwire.records.cards import Card
from oddwire.records.incidents import Incident
from oddwire.records.learning import Status
from oddwire.records.networks import PRIVATE, Networks
from oddwire.site.folder import Site
from oddwire.site.index import Index
from oddwire.site.knowledge import consulting
from oddwire.site.listing import Filter, Listing, Page, state_of
from oddwire.site.queue import Queue
from oddwire.site.store import Store
from oddwire.site.verdicts import Verdicts


class Desk:
    """Threads may share it."""

    def __init__(self, site: PathLike) -> None:
        self.site, self._queue, self._lock, self._version = Site(site), Queue(), Lock(), ""
        self._listing = Listing(self._queue)
        self._threads, self._unthreaded = Threads(), set[str]()
        self._threaded()

    def version(self) -> str:
        """Changes whenever the queue may have."""
        with self.site.reading() as database:
            return _version(database, self._in_force())

    def page(
        self, wanted: Filter, order: Literal["urgent", "latest"] = "urgent", offset: int = 0, limit: int = 50
    ) -> tuple[Page, str]:
        """With the version that it shows."""
        with self._lock:
            self._catch_up()
            return self._listing.page(wanted, order, offset, limit), self._version

    def in_sight(self) -> set[str]:
        with self._lock:
            self._catch_up()
            return set(self._queue.shown)

    def found(self, name: str) -> Incident:
        with self.site.reading() as database:
            return Store(database).find(name)

    def shown(self, name: str) -> tuple[Incident, str]:
        """With its state."""
        with self.site.reading() as database:
            store, verdicts = Store(database), Verdicts(database).standing()
            is_withdrawn = store.has_withdrawn((incident := store.find(name)).id)
        shown, _ = as_shown([incident], self._in_force(), verdicts)
        state = "withdrawn" if is_withdrawn else state_of(shown[0]) if shown else "allowed"
        return shown[0] if shown else incident, state

    def campaigns(self) -> list[Campaign]:
        with self._lock:
            return self._threaded().campaigns()

    def place_of(self, name: str) -> tuple[Campaign, int] | None:
        """Give an incident's campaign, and its position among the steps."""
        with self.site.reading() as database:
            name = Store(database).name_of(name)
        with self._lock:
            return self._threaded().place_of(name)

    def proposals(self, count: int) -> list[tuple[Card, str]]:
        with self._lock:
            self._catch_up()
            cards = [*self._queue.shown.values()]
        with consulting(self.site) as knowledge:
            return worth_a_verdict(knowledge, cards, count)

    def status(self) -> Status:
        with self._lock:
            self._catch_up()
            judged = self._queue.judged()
        with consulting(self.site) as knowledge:
            return status_of(knowledge, judged)

    def home(self) -> Networks:
        with self.site.reading() as database:
            named = self.site.settings().home_networks or Store(database).home_networks()
        return Networks.parse(named) if named else PRIVATE

    def _in_force(self) -> tuple[Allowance, ...]:
        return tuple(entry for entry in self.site.settings().allow if not entry.expired)

    def _threaded(self) -> Threads:
        """Only on demand, so that the queue does not wait for it."""
        self._catch_up()
        self._threads.update({name: self._queue.shown.get(name) for name in self._unthreaded})
        self._unthreaded.clear()
        return self._threads

    def _catch_up(self) -> None:
        with self.site.reading() as database:
            if (version := _version(database, entries := self._in_force())) != self._version:
                self._listing.update(changed := self._queue.refresh(database, entries, Verdicts(database).standing()))
                self._unthreaded |= changed
                self._version = version


def _version(database: Connection, entries: tuple[Allowance, ...]) -> str:
    return f"{Index(database).revision()}.{Verdicts(database).revision()}.{abs(hash(entries)):x}"
