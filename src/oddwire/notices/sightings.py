"""What the traffic shows of addresses: which serve a network, and which have proved that they are not forged."""

import time
from collections.abc import Mapping
from itertools import islice
from queue import SimpleQueue

import polars as pl

from oddwire.detectors.outcomes import LONGEST_HEADERS
from oddwire.outputs.parties import RESOLVER_PORTS
from oddwire.records.protocols import TCP
from oddwire.records.tables import Batch
from oddwire.site.folder import Site

MOST_ADDRESSES = 100_000  # in each role; those seen last stay
REFRESH_AFTER = 3600  # seconds
DHCP_SERVER = 67

SOURCE, TARGET, PORT, IS_TCP = pl.col("src_ip"), pl.col("dst_ip"), pl.col("dst_port"), pl.col("proto") == TCP
_SENT_DATA = pl.coalesce(pl.col("dst_payload_bytes") > 0, pl.col("dst_bytes") > LONGEST_HEADERS * pl.col("dst_packets"))
ROLES: Mapping[str, Mapping[str, pl.Expr]] = {
    "server": {
        "flows": TARGET.filter(PORT.is_in([*RESOLVER_PORTS, DHCP_SERVER]), pl.col("dst_packets") > 0),
        "dns": TARGET.filter(PORT.is_in(RESOLVER_PORTS), pl.col("rcode").is_not_null()),
    },
    # Anyone can send a SYN, an ACK and a request blind. But a server speaks only after a true handshake.
    "proven": {
        "flows": SOURCE.filter(IS_TCP, _SENT_DATA | (pl.col("dst_fin") > 0) | (pl.col("state") == "SF")),
        "http": SOURCE.filter(pl.col("status").is_not_null(), IS_TCP.fill_null(True)),
        "logins": SOURCE.filter(pl.col("success").is_not_null(), IS_TCP),
    },
}


class Sightings:
    """The addresses in one role, which the site remembers. One thread may `see` while another updates."""

    def __init__(self, site: Site, role: str) -> None:
        self._site, self._role = site, role
        self._fresh: SimpleQueue[list[str]] = SimpleQueue()
        with site.reading() as database:
            rows = database.execute("SELECT address, seen FROM sightings WHERE role = ? ORDER BY seen", [role])
            self.last_seen: dict[str, float] = dict(rows)

    def see(self, batch: Batch) -> None:
        for table, addresses in ROLES[self._role].items():
            if table in batch and {*addresses.meta.root_names()} <= {*batch[table].columns}:
                found = batch[table].select(addresses.drop_nulls().unique().head(MOST_ADDRESSES))
                self._fresh.put(found.to_series().to_list())

    def update(self) -> set[str]:
        """Take in what was seen, and return the addresses of which that is news."""
        seen, now = {address for _ in range(self._fresh.qsize()) for address in self._fresh.get()}, time.time()
        if not (news := {address for address in seen if self.last_seen.get(address, 0) < now - REFRESH_AFTER}):
            return news
        for address in news:
            self.last_seen.pop(address, None)
            self.last_seen[address] = now
        for address in (old := [*islice(self.last_seen, max(0, len(self.last_seen) - MOST_ADDRESSES))]):
            del self.last_seen[address]
        with self._site.writing() as database:
            database.executemany("REPLACE INTO sightings VALUES (?, ?, ?)", ((self._role, one, now) for one in news))
            forget = "DELETE FROM sightings WHERE role = ? AND address = ?"
            database.executemany(forget, ((self._role, one) for one in old))
        return news
