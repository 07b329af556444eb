"""The commands on a site's incidents and its allow-list."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from oddwire.api.arguments import as_typed
from oddwire.baseline.following import as_shown
from oddwire.errors import OddwireError
from oddwire.incidents.allowing import allowed_apart
from oddwire.incidents.scopes import scopes_of
from oddwire.readers.inputs import PathLike
from oddwire.records.allowances import Allowance, Allowed, today
from oddwire.records.incidents import Incident, Scan
from oddwire.records.inspection import NOTHING_READ
from oddwire.site.campaigns import threaded_at
from oddwire.site.folder import Site
from oddwire.site.queue import Queue
from oddwire.site.settings import add_allowances, remove_allowance
from oddwire.site.store import Store
from oddwire.site.verdicts import Verdicts

__all__ = ["allow", "allowances", "disallow", "history", "overview"]

DEFAULT_EXPIRY = "90d"
DAYS = {"d": 1, "w": 7, "y": 365}


def history(site: PathLike, incident: str | None = None, *, allowed: bool = False) -> tuple[Incident, ...]:
    """Return the site's incidents, most urgent first, or the one with that id. `allowed` gives the hidden ones."""
    return overview(site, incident, allowed=allowed).incidents


def overview(site: PathLike, incident: str | None = None, *, allowed: bool = False) -> Scan:
    """Return `history` as a scan that read nothing, which `export` and `write_report` take."""
    with (opened := Site(site)).reading() as database:
        store, settings, verdicts = Store(database), opened.settings(), Verdicts(database).standing()
        kept = [store.find(incident)] if incident else store.incidents()
        shown, hidden = as_shown(kept, () if incident else settings.allow, verdicts)
        home = settings.home_networks or store.home_networks()
        if allowed and not incident:
            shown, hidden = hidden, ()
        read = replace(NOTHING_READ, home_networks=home)
        scan = Scan(shown, read, hidden, options=as_typed(site=site), from_site=True)
        return threaded_at(database, scan, settings.allow, verdicts)


def allow(
    site: PathLike,
    incident: str | None = None,
    *,
    reason: str,
    expires: date | str = DEFAULT_EXPIRY,
    dry_run: bool = False,
    **scope: Any,
) -> Allowed:
    """Add to the allow-list, and return the entries with the past incidents of which they hide all or part.

    The scope is any of `kind`, `host`, `network`, `source`, `target`, `domain`, `sid` and `port`. With an
    incident's id it starts from that incident's own, for each kind of finding.
    `expires` is a date, a span such as "30d", or "never".
    """
    opened = Site(site, create=not (dry_run or incident))
    with opened.reading() as database:
        store, before, queue = Store(database), opened.settings().allow, Queue()
        entries = entries_for(store.find(incident) if incident else None, reason, expires, **scope)
        queue.refresh(database, before)
        sizes = {name: len(card.findings) for name, card in queue.unhidden.items()}
        queue.refresh(database, [*before, *entries])
        left = queue.unhidden
        touched = [name for name, size in sizes.items() if name not in left or len(left[name].findings) < size]
        hides, _ = allowed_apart([*map(store.find, touched)], before)
    if not dry_run:
        add_entries(opened, entries)
    return Allowed(entries, hides)


def entries_for(incident: Incident | None, reason: str, expires: date | str, **scope: Any) -> tuple[Allowance, ...]:
    given = {name: value for name, value in scope.items() if value is not None}
    scopes = scopes_of(incident, given) if incident else [{}]
    return tuple(Allowance(**own | given, reason=reason, expires=_last_day(expires)) for own in scopes)


def add_entries(site: Site, entries: Iterable[Allowance]) -> list[Allowance]:
    """Return those that are new."""
    with site.writing():
        before = site.settings().allow
        add_allowances(site.settings_file, new := [entry for entry in entries if entry not in before])
    return new


def remove_entries(site: Site, entries: Iterable[Allowance]) -> None:
    with site.writing():
        for entry in entries:
            if entry in (listed := site.settings().allow):
                remove_allowance(site.settings_file, listed.index(entry) + 1)


def allowances(site: PathLike) -> tuple[Allowance, ...]:
    return Site(site).settings().allow


def disallow(site: PathLike, number: int) -> Allowance:
    """Remove an entry of the allow-list, counting from 1, and return it."""
    with (opened := Site(site)).writing():
        if not 1 <= number <= len(entries := opened.settings().allow):
            raise OddwireError(f"the allow-list has no entry {number}")
        remove_allowance(opened.settings_file, number)
    return entries[number - 1]


def _last_day(expires: date | str) -> date | None:
    text = str(expires).strip().lower()
    if text == "never":
        return None
    try:
        span = re.fullmatch(r"(\d+) ?(d|w|y|days?|weeks?|years?)", text)
        day = today() + timedelta(int(span[1]) * DAYS[span[2][0]]) if span else date.fromisoformat(text[:10])
    except (ValueError, OverflowError):
        raise OddwireError(f"{expires!r} is no expiry; write one like 30d, 2030-12-31 or never") from None
    if day < today():
        raise OddwireError(f"{day} has passed, so the entry would hide nothing")
    return day
