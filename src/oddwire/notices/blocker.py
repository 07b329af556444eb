"""Keeps the firewall in step with the incidents. Blocks are worked out afresh, so one ends with its reason."""

import logging
import time
from dataclasses import replace
from ipaddress import ip_address
from sqlite3 import Connection
from typing import NamedTuple

from oddwire.baseline.following import as_shown
from oddwire.notices.culprits import Culprit, culprits
from oddwire.notices.firewall import enforce
from oddwire.notices.lifelines import customary_gateways, of_this_machine
from oddwire.notices.outbox import Notices
from oddwire.notices.routes import Route
from oddwire.notices.sightings import REFRESH_AFTER, Sightings
from oddwire.records.allowances import today
from oddwire.records.incidents import Incident, Scan
from oddwire.records.inspection import NOTHING_READ
from oddwire.records.networks import PRIVATE, Networks
from oddwire.records.tables import Batch
from oddwire.records.wording import counted
from oddwire.site.folder import Site
from oddwire.site.settings import Settings
from oddwire.site.store import Store, told_by
from oddwire.site.verdicts import STANDING, Verdicts

log = logging.getLogger("oddwire")

BLOCKING = ""  # its name in the outbox, which no destination can have
RENEW_EVERY = 60  # seconds: routes change, and reloading a firewall may flush the table
PROOF_LASTS = 2 * REFRESH_AFTER


class Block(NamedTuple):
    until: float
    incident: str


class Blocker(Route):
    def __init__(self, site: Site, settings: Settings) -> None:
        super().__init__("blocking", site)
        self._servers, self._proven = Sightings(site, "server"), Sightings(site, "proven")
        self._settings, self._rules = settings, settings.blocking
        self._basis: object = None
        self._blamed: dict[str, dict[str, Culprit]] = {}
        self._blocks: dict[str, Block] = {}
        self._renew_at = 0.0

    def see(self, batch: Batch) -> None:
        self._servers.see(batch)
        self._proven.see(batch)

    def step(self) -> bool:
        sighted = self._servers.update() | self._proven.update()
        with self.site.reading() as database:
            notices = Notices(database).waiting(BLOCKING)
            home = self._settings.home_networks or Store(database).home_networks() or tuple(map(str, PRIVATE.members))
            basis = (self.site.settings_file.read_bytes(), database.execute(STANDING).fetchall(), home, today())
            if basis != self._basis:
                self._settings, self._blamed, self._basis, self._renew_at = self.site.settings(), {}, basis, 0
            for notice in notices:
                self._blamed.pop(notice.incident, None)
            is_due = time.monotonic() >= self._renew_at
            if notices or is_due:
                self._review(database, home)
        if notices or is_due or any(sighted & named.keys() for named in self._blamed.values()):
            self._apply(self._chosen(Networks.parse(home)))
        if notices:
            with self.site.writing() as database:
                Notices(database).remove(BLOCKING, notices[-1].number)
        return False

    def _review(self, database: Connection, home: tuple[str, ...]) -> None:
        recent = Notices(database).told_since(BLOCKING, time.time() - 60 * self._rules.minutes)
        parts = {name: Store(database).parts(name) for name in recent if name not in self._blamed}
        unknown = [told_by(name, own) for name, own in parts.items() if own]
        shown = as_shown(unknown, self._settings.allow, Verdicts(database).standing())[0] if unknown else ()
        blamed = {name: self._blamed.get(name, {}) for name in recent}
        for incident in shown:
            if incident.severity.rank >= self._rules.least_severity.rank and not _is_pardoned(incident):
                scan = Scan((incident,), replace(NOTHING_READ, home_networks=home))
                blamed[incident.id] = culprits(scan, home_hosts=self._rules.home_hosts)
        self._blamed = blamed

    def _deserved(self) -> dict[str, Block]:
        now, proven = time.time(), self._proven.last_seen
        blocks = sorted(
            (address, Block(min(culprit.last_seen, now) + 60 * self._rules.minutes, culprit.incident))
            for named in self._blamed.values()
            for address, culprit in named.items()
            if culprit.was_called or proven.get(address, 0) > culprit.last_seen - PROOF_LASTS
        )
        return {address: block for address, block in blocks if block.until > now}

    def _chosen(self, home: Networks) -> dict[str, Block]:
        edited = self._settings.blocking
        is_called_off = not edited.wanted or (edited.dry_run and not self._rules.dry_run)
        wanted = {} if is_called_off else self._deserved()
        allowances = (entry for entry in self._settings.allow if not entry.expired)
        spared = [
            *Networks.parse(edited.never).members,
            *(network for entry in allowances for named in entry.addresses.values() for network in named.members),
            *customary_gateways(home),
            *(of_this_machine() if wanted else ()),
        ]
        free = [
            text
            for text, address in zip(wanted, map(ip_address, wanted), strict=True)
            if text not in self._servers.last_seen and not any(address in network for network in spared)
        ]
        free.sort(key=lambda address: address not in self._blocks)  # so that a crowd frees nobody
        excess = len(free) - self._rules.most
        self.shortfall = f"blocking is full, and leaves out {counted(excess, 'address')}" if excess > 0 else None
        return {address: wanted[address] for address in free[: self._rules.most]}

    def _apply(self, blocks: dict[str, Block]) -> None:
        if not self._rules.dry_run:
            enforce({address: block.until for address, block in blocks.items()})
        blocked, lifted = ("Would block", "Would lift") if self._rules.dry_run else ("Blocked", "Lifted")
        for address in sorted(blocks.keys() - self._blocks.keys()):
            log.info("%s %s for incident %s", blocked, address, blocks[address].incident)
        for address in sorted(self._blocks.keys() - blocks.keys()):
            log.info("%s the block on %s", lifted, address)
        self._blocks, self._renew_at = blocks, time.monotonic() + RENEW_EVERY


def _is_pardoned(incident: Incident) -> bool:
    """Harmless traffic soon outgrows its benign verdict just by going on. It then alerts again, but is not blocked."""
    return incident.verdict is not None and incident.verdict.incident == incident.id and not incident.verdict.attack
