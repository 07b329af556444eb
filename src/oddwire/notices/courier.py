"""Empties the outbox, in threads beside the sensor."""

import time
from pathlib import Path
from typing import Self

from oddwire.notices.blocker import BLOCKING, Blocker
from oddwire.notices.command import Command
from oddwire.notices.contract import Sender
from oddwire.notices.file import File
from oddwire.notices.outbox import Notices
from oddwire.notices.routes import Delivering, Route
from oddwire.notices.signals import without_sigpipe
from oddwire.notices.syslog import Syslog
from oddwire.records.destinations import Destination
from oddwire.records.tables import Batch
from oddwire.site.folder import Site
from oddwire.site.settings import Settings

SECONDS_TO_FINISH = 5


class Courier:
    """Enter it before the first notice is added: that is when the outbox learns of the destinations."""

    def __init__(self, site: Site, settings: Settings) -> None:
        self._site, named = site, settings.destinations.items()
        self._least = {name: destination.least_severity for name, destination in named}
        self._deliveries = {name: Delivering(name, site, _sender(destination, site)) for name, destination in named}
        self._routes: list[Route] = [*self._deliveries.values()]
        self._blocker = Blocker(site, settings) if settings.blocking.wanted else None
        if self._blocker:
            self._least[BLOCKING] = settings.blocking.least_severity
            self._routes.append(self._blocker)

    def __enter__(self) -> Self:
        with self._site.writing() as database:
            Notices(database).address_to(self._least)
        with without_sigpipe():
            for route in self._routes:
                route.start()
        return self

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + SECONDS_TO_FINISH
        try:
            for route in self._routes:
                route.stopping.set()
            self.wake()
            for route in self._routes:
                route.join(max(0, deadline - time.monotonic()))
        finally:
            for route in self._routes:
                route.abandon()

    def wake(self) -> None:
        """Call it once notices are committed."""
        for route in self._routes:
            route.woken.set()

    def see(self, batch: Batch) -> None:
        """Show it every batch. Blocking needs them, to spare resolvers and to know who has proved an address."""
        if self._blocker:
            self._blocker.see(batch)

    @property
    def undelivered(self) -> dict[str, int]:
        return {name: route.waiting for name, route in self._deliveries.items()}

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(problem for route in self._routes for problem in (route.failure, route.shortfall) if problem)


def _sender(destination: Destination, site: Site) -> Sender:
    if destination.webhook:
        from oddwire.notices.webhook import Webhook

        return Webhook(destination.webhook, destination.headers, destination.timeout_seconds)
    if destination.syslog:
        return Syslog(destination.syslog, destination.timeout_seconds)
    if destination.command:
        return Command(destination.command, site.folder, destination.timeout_seconds)
    return File(site.folder / Path(destination.file or "").expanduser(), site)
