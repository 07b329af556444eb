"""Searches the flows that a site has kept."""

from datetime import datetime

import polars as pl

from oddwire.readers.inputs import PathLike
from oddwire.site.folder import Site
from oddwire.site.history.query import Query, as_time
from oddwire.site.history.reader import History


def search(
    site: PathLike,
    *,
    host: str | None = None,
    peer: str | None = None,
    name: str | None = None,
    port: int | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    limit: int | None = None,
) -> pl.DataFrame:
    """Return the flows that meet all that is given, the latest to start first. With no `limit`, all of them.

    `host` is an address or a network at either end, and `peer` one at the other. `name` and `port` are the server's.
    A time with no zone is UTC.
    """
    return History(Site(site)).search(Query(host, peer, name, port, as_time(since), as_time(until)), limit)
