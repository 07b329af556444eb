"""What is the site's own, and so is neither told to peers nor believed of them."""

import re
from collections.abc import Iterable
from sqlite3 import Connection

import polars as pl

from oddwire.matching.lists import DOMAIN
from oddwire.records.domains import has_public_suffix, registered_domain
from oddwire.records.networks import NO_SINGLE_HOST, PRIVATE, Networks
from oddwire.site.folder import Site
from oddwire.site.history.query import as_address, as_name
from oddwire.site.history.reader import History
from oddwire.site.store import Store

OWN, MALFORMED = "of this site's own network", "no single address or public domain"
VALUE, ADDRESS = pl.col("value"), pl.col("address")
SPELT_ADDRESS = re.compile(r"(?<![0-9])(?=([0-9]{1,3})[.-]([0-9]{1,3})[.-]([0-9]{1,3})[.-]([0-9]{1,3})(?![0-9]))")


def plain(value: str | None) -> str:
    """As the tables write it."""
    return as_address((value or "").lower().removeprefix("::ffff:")) or as_name(value or "")


def flaws(values: Iterable[str], site: Site, database: Connection) -> dict[str, str]:
    """Say why, for each `plain` value that cannot be shared."""
    settings = site.settings()
    groups = (network for group in settings.groups.values() for network in group.networks)
    named = Networks.parse([*settings.home_networks, *Store(database).home_networks(), *groups])
    home = Networks((*named.members, *settings.decoys.hosts, *PRIVATE.members))
    names = [*map(as_name, settings.home_domains), *settings.decoys.plain_names, *History(site).names_at(home)]
    domains = pl.DataFrame({"value": names}, {"value": pl.String}).select(registered_domain(VALUE)).to_series()
    spelt = [(value, as_address(value), address) for value in values for address in _addresses_in(value) or [None]]
    rows = pl.DataFrame(spelt, dict.fromkeys(("value", "address", "spelt"), pl.String), orient="row")
    # A bare suffix, such as co.uk, would cover every domain under it.
    is_suffix = registered_domain("x." + VALUE) == "x." + VALUE
    is_domain = VALUE.str.contains(DOMAIN) & has_public_suffix(VALUE) & ~is_suffix
    is_own = home.hold("address") | home.hold("spelt") | registered_domain(VALUE).is_in(domains.implode())
    is_sound = pl.when(ADDRESS.is_null()).then(is_domain).otherwise(~NO_SINGLE_HOST.hold("address"))
    flaw = pl.when(is_own).then(pl.lit(OWN)).when(~is_sound).then(pl.lit(MALFORMED))
    return dict(rows.select(VALUE, flaw=flaw).drop_nulls().iter_rows())


def _addresses_in(name: str) -> list[str | None]:
    """Such as 10-0-0-5.example.net."""
    return [as_address(".".join(octets)) for octets in SPELT_ADDRESS.findall(name)]
