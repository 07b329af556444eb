"""A route is a thread that serves one destination, so that none waits for another."""

import logging
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from threading import Event, Thread

from oddwire.errors import OddwireError
from oddwire.notices.contract import DeliveryError, Sender
from oddwire.notices.outbox import Notices
from oddwire.records.wording import counted
from oddwire.site.folder import Site

log = logging.getLogger("oddwire")

# Seconds.
LOOK_EVERY = 1.0
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
LOSS_SHOWN_FOR = 3600


class Route(Thread, ABC):
    def __init__(self, name: str, site: Site) -> None:
        super().__init__(name=name, daemon=True)
        self.site, self.woken, self.stopping, self.abandoned = site, Event(), Event(), Event()
        self.waiting = 0
        self.failure: str | None = None
        self.shortfall: str | None = None

    @abstractmethod
    def step(self) -> bool:
        """Do the next piece of work, and say whether there may be more."""

    def take_stock(self) -> None:
        """Bring `waiting` and `shortfall` up to date between tries."""

    def abandon(self) -> None:
        self.abandoned.set()

    def run(self) -> None:
        pause = FIRST_PAUSE
        while not self.abandoned.is_set():
            is_last = self.stopping.is_set()
            self.woken.clear()
            try:
                more = self.step()
            except Exception as error:  # noqa: BLE001  a thread that died would lose every later alert in silence
                self._fail(error)
                if is_last:
                    return
                self._rest(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
                continue
            self.failure, pause = None, FIRST_PAUSE
            if is_last and not more:
                return
            if not (more or self.stopping.is_set()):
                self.woken.wait(LOOK_EVERY)

    def _rest(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and not self.stopping.wait(min(left, LOOK_EVERY)):
            with suppress(OddwireError):
                self.take_stock()

    def _fail(self, error: Exception) -> None:
        reason = str(error) if isinstance(error, OddwireError) else getattr(error, "strerror", None)
        if (failure := f"{self.name} fails: {reason or type(error).__name__}") != self.failure:
            log.warning("warning: %s", failure)
        self.failure = failure


class Delivering(Route):
    def __init__(self, destination: str, site: Site, sender: Sender) -> None:
        super().__init__(f"destination {destination}", site)
        self._destination, self._sender = destination, sender
        self._sent = 0  # remembered here too, so that a full disk does not have a notice sent over and over
        self._first_refusal: dict[int, float] = {}

    def take_stock(self) -> None:
        with self.site.reading() as database:
            self.waiting = Notices(database).count(self._destination)
            lost = Notices(database).given_up(self._destination, time.time() - LOSS_SHOWN_FOR)
        self.shortfall = f"{self.name} has missed {counted(lost, 'notice')}" if lost else None

    def step(self) -> bool:
        self.take_stock()
        with self.site.reading() as database:
            due = Notices(database).waiting(self._destination, self._sent, 1)
        for notice in due:
            try:
                self._sender.send(notice)
                self._sent = notice.number
            except DeliveryError as error:
                self._first_refusal = {notice.number: self._first_refusal.get(notice.number, time.monotonic())}
                if time.monotonic() - self._first_refusal[notice.number] < error.patience:
                    raise
                with self.site.writing() as database:
                    Notices(database).give_up(self._destination, notice.number)
                log.warning("warning: gave up telling %s of incident %s: %s", self.name, notice.incident, error)
        if due or self.waiting:
            with self.site.writing() as database:
                Notices(database).remove(self._destination, self._sent)
        return bool(due or self.waiting)

    def abandon(self) -> None:
        super().abandon()
        self._sender.abandon()
