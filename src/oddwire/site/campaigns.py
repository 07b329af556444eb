"""The campaigns through all of a site's incidents, as verdicts and the allow-list leave them."""

from collections.abc import Collection, Iterable, Sequence
from sqlite3 import Connection

from oddwire.incidents.campaigns.threads import Threads
from oddwire.records.allowances import Allowance
from oddwire.records.incidents import Scan
from oddwire.records.policy import Verdict
from oddwire.site.index import Index
from oddwire.site.queue import Queue
from oddwire.site.store import Store


class Campaigns:
    def __init__(self, only: Collection[str] | None = None) -> None:
        self._queue, self._threads = Queue(only), Threads()

    def refresh(self, database: Connection, allow: Iterable[Allowance], verdicts: Sequence[Verdict]) -> Threads:
        changed = self._queue.refresh(database, allow, verdicts)
        self._threads.update({name: self._queue.shown.get(name) for name in changed})
        return self._threads


def threaded_at(database: Connection, scan: Scan, allow: Iterable[Allowance], verdicts: Sequence[Verdict]) -> Scan:
    """Place stored incidents among the others that they may be tied to."""
    if not scan.alerts:
        return scan
    names = {alert.id: Store(database).name_of(alert.id) for alert in scan.alerts}
    return Campaigns(Index(database).tied_to(names.values())).refresh(database, allow, verdicts).through(scan, names)
