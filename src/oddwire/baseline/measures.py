"""What is measured of a home host in an hour, and which habits it keeps."""

from typing import NamedTuple

import polars as pl

from oddwire.detectors.columns import PORT, PROTO, SERVICE
from oddwire.detectors.outcomes import FAILED, OUTCOME, SERVED
from oddwire.records.protocols import FIRST_EPHEMERAL_PORT, TCP

LOGIN_PORTS = [22, 23, 445, 1433, 3306, 3389, 5432, 5900, 5985, 5986]

# Of a conversation, as one home host sees it.
OPENED, INSIDE, PEER = pl.col("opened"), pl.col("inside"), pl.col("peer")
WORKED = OUTCOME == SERVED
GOES_OUT, STAYS_IN, COMES_IN = OPENED & ~INSIDE, OPENED & INSIDE, ~OPENED & WORKED
LOGS_IN = STAYS_IN & (OUTCOME != FAILED) & (PROTO == TCP) & PORT.is_in(LOGIN_PORTS)
# Calls and hole punching pick a new high port each time.
ON_FIXED_PORT = (PROTO == TCP) | (PORT < FIRST_EPHEMERAL_PORT)


class Measure(NamedTuple):
    rows: pl.Expr
    """The conversations that count."""
    of: str
    """The column that is summed, or else `peer`, whose distinct values are counted."""
    trifle: float
    """So much is next to nothing. Amounts are compared by their logarithms, after adding it."""
    phrase: str
    weight: float = 1
    """Theft is an upload with little in return. Downloads, calls and copies at home are everyday outliers."""


class Habit(NamedTuple):
    rows: pl.Expr
    value: pl.Expr | None
    """None if it does not come from conversations."""
    trifle: float
    """Counts are compared by their roots, in this unit."""
    noun: str
    phrase: str
    weight: float = 1
    everyday: float = 0
    """So much comes off the count. One new client or login is a colleague at work; several at once are not."""


MEASURES = {
    "connections": Measure(OPENED, "flows", 30, "opened {} connections"),
    "failures": Measure(OPENED & (OUTCOME == FAILED), "flows", 20, "failed to connect {} times"),
    "outside_peers": Measure(GOES_OUT, "peer", 15, "contacted {} outside addresses"),
    "inside_peers": Measure(STAYS_IN, "peer", 3, "contacted {} hosts at home"),
    "logins": Measure(LOGS_IN, "peer", 1, "reached the login services of {} hosts"),
    "clients": Measure(COMES_IN, "peer", 1, "served {} clients"),
    "upload_bytes": Measure(GOES_OUT, "sent", 20e3, "sent {} to the outside", 0.6),
    "one_way_bytes": Measure(GOES_OUT, "surplus", 20e3, "uploaded {} more than came back", 0.85),
    "download_bytes": Measure(GOES_OUT, "received", 50e6, "fetched {} from the outside", 0.5),
    "inside_upload_bytes": Measure(STAYS_IN, "sent", 1e6, "sent {} to hosts at home", 0.6),
    "inside_download_bytes": Measure(STAYS_IN, "received", 10e6, "fetched {} from hosts at home", 0.6),
    "served_bytes": Measure(COMES_IN, "received", 1e6, "served {}", 0.6),
}
VOLUMES = [name for name in MEASURES if name.endswith("_bytes")]
HABITS = {
    "services": Habit(COMES_IN & ON_FIXED_PORT, SERVICE, 0.1, "port", "served {} for the first time"),
    "visitors": Habit(COMES_IN & INSIDE, PEER, 0.5, "host", "was called by {} for the first time", 1.4, 0.75),
    "login_targets": Habit(LOGS_IN, PEER, 0.2, "host", "reached a login service of {} for the first time", 1.25, 0.75),
    "neighbours": Habit(STAYS_IN & WORKED, PEER, 3, "host", "talked to {} for the first time"),
    "ports": Habit(OPENED & WORKED & ON_FIXED_PORT, SERVICE, 3, "port", "used {} for the first time"),
    "networks": Habit(GOES_OUT & WORKED, pl.col("network"), 50, "network", "talked to {} for the first time"),
    "domains": Habit(GOES_OUT, None, 30, "domain", "asked for {} for the first time"),
    "fingerprints": Habit(GOES_OUT, None, 3, "fingerprint", "showed {} in TLS for the first time"),
}
FEATURES: dict[str, Measure | Habit] = {**MEASURES, **HABITS}
"""A habit's feature counts those of its kind that are new."""
