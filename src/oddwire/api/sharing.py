"""Sites warn each other, in signed files."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from oddwire.api.confirmed import confirmed
from oddwire.errors import OddwireError
from oddwire.outputs.files import whole_file
from oddwire.outputs.signed_stix import public_text, signed, verified
from oddwire.readers.inputs import PathLike
from oddwire.records.peers import Peer
from oddwire.site.folder import DATABASE, Site
from oddwire.site.keys import KEY_FILE, signing_key
from oddwire.site.own import flaws, plain
from oddwire.site.peers import Peers
from oddwire.site.store import Store
from oddwire.site.verdicts import Verdicts

__all__ = ["export_warnings", "import_warnings", "peers", "public_key"]

LONGEST_LIFETIME = timedelta(days=90)
CLOCK_SKEW = timedelta(hours=1)
MOST_INDICATORS, MOST_MEGABYTES = 10_000, 16
EXPIRED, TOO_MANY = "expired", f"past the limit of {MOST_INDICATORS:,}"


class Shared(NamedTuple):
    indicators: tuple[str, ...]
    left_out: dict[str, int]
    """By reason."""
    peer: str | None = None
    """Who sent them."""


def public_key(site: PathLike) -> str:
    """Return the key by which peers name this site. The first call makes it."""
    return public_text(signing_key(Site(site, create=True)))


def peers(site: PathLike) -> tuple[Peer, ...]:
    """Return those that the settings name, with their indicators and weights."""
    with (opened := Site(site)).reading() as database:
        return Peers(database).named(opened.settings().peers)


def export_warnings(site: PathLike, output: PathLike) -> Shared:
    """Write the outside addresses and domains that attack verdicts blame, as a signed STIX 2.1 bundle."""
    key, now = signing_key(opened := Site(site)), datetime.now(UTC)
    with opened.reading() as database:
        settings = opened.settings()
        home = (*settings.home_networks, *Store(database).home_networks())
        found = dict(confirmed(Verdicts(database).standing(), settings.allow, home))
        reasons = {value: EXPIRED for value, valid in found.items() if valid.until <= now}
        reasons |= flaws(found, opened, database)
    newest = sorted(found.keys() - reasons.keys(), key=lambda value: (found[value], value), reverse=True)
    reasons |= dict.fromkeys(newest[MOST_INDICATORS:], TOO_MANY)
    kept = {value: found[value] for value in sorted(newest[:MOST_INDICATORS])}
    own_files = [path.stat() for path in (opened.settings_file, opened.folder / DATABASE, opened.folder / KEY_FILE)]
    with whole_file(Path(output), own_files) as file:
        file.write(signed(kept, key, now))
    return Shared(tuple(kept), dict(Counter(reasons.values())))


def import_warnings(site: PathLike, bundle: PathLike) -> Shared:
    """Take a peer's bundle in place of its last one. If it is refused, nothing changes."""
    keys, now = (opened := Site(site)).settings().peers, datetime.now(UTC)
    try:
        key, issued, listed = verified(_content(bundle), keys)
        if len(listed) > MOST_INDICATORS:
            raise OddwireError(f"has over {MOST_INDICATORS:,} indicators")
        if issued > now + CLOCK_SKEW:  # it would shut out the bundles that follow
            raise OddwireError(f"is dated {issued:%Y-%m-%d %H:%M %Z}, in the future; check both clocks")
        if (opened.folder / KEY_FILE).exists() and key == public_key(site):
            raise OddwireError("is this site's own")
    except OddwireError as error:
        raise OddwireError(f"{bundle} {error}") from None
    found = [(plain(value), min(until, issued + LONGEST_LIFETIME)) for value, until in listed]
    with opened.reading() as database:
        flawed = flaws((value for value, _ in found), opened, database)
    reasons = [flawed.get(value, EXPIRED if until <= now else "") for value, until in found]
    kept = dict(sorted(one for one, reason in zip(found, reasons, strict=True) if not reason))
    name = next(name for name in keys if keys[name] == key)
    with opened.writing() as database:
        if (latest := Peers(database).issued(key)) and issued < latest:
            raise OddwireError(f"{bundle} is older than the bundle of {latest:%Y-%m-%d %H:%M %Z} that {name} has sent")
        Peers(database).replace(key, issued, kept)
    return Shared(tuple(kept), dict(Counter(filter(None, reasons))), name)


def _content(path: PathLike) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read((MOST_MEGABYTES << 20) + 1)
    except OSError as error:
        raise OddwireError(f"cannot be read: {error.strerror}") from None
    if len(content) > MOST_MEGABYTES << 20:
        raise OddwireError(f"is over {MOST_MEGABYTES} MB")
    return content
