"""How a flow went for the side that opened it, from whatever columns its source has."""

import polars as pl

from oddwire.detectors.columns import IS_ARP, IS_ICMP, PORT, PROTO
from oddwire.records.protocols import (
    FIRST_EPHEMERAL_PORT,
    SCTP,
    TCP,
)

# Of several attempts, the best outcome counts.
FAILED = 0  # refused or unanswered
TOUCHED = 1  # answered and dropped: an echo, an ARP reply, a half-open connection
SERVED = 2  # a conversation

MOST_STEALTH_PACKETS = 4  # more segments without a SYN are the middle of a connection
MOST_PROBE_DATAGRAMS = 12  # Nmap retries up to ten times; more is a one-way stream
LONGEST_HEADERS = 100  # of IPv6 and TCP with options
BARE_RESET_SIZES = [40.0, 60.0]  # all that tells a closed port in a log without flags

OUTCOME = pl.col("outcome")
IS_PROBE = OUTCOME != SERVED


def _was_set(flag: str) -> pl.Expr:
    """A flow export counts a flag only if it was never set, so there a null count means some."""
    return (pl.col(f"src_{flag}") > 0).fill_null(pl.col("src_urg").is_not_null())


def outcome() -> pl.Expr:
    state, sent = pl.col("state"), pl.col("src_packets").fill_null(1)
    received = pl.coalesce("dst_packets", pl.col("dst_bytes").sign(), pl.when(state == "S0").then(0))
    outgrows_headers = (pl.col("src_bytes") > LONGEST_HEADERS * sent).fill_null(False)
    has_data = pl.coalesce(pl.col("src_payload_bytes") > 0, _was_set("psh") | outgrows_headers)
    # A source that acknowledges its own connection got an answer, even if the capture lacks it.
    connected = _was_set("syn") & _was_set("ack")
    brief = (sent <= MOST_STEALTH_PACKETS) | (pl.col("src_ack") == 0).fill_null(False)
    bare_resets = (received <= sent) & (pl.col("dst_bytes") / received).is_in(BARE_RESET_SIZES)
    no_payload = pl.col("src_payload_bytes") + pl.col("dst_payload_bytes") == 0
    unanswered = (received == 0) & (~has_data | (pl.col("src_ack") == 0))
    # Without a SYN, a segment for an ephemeral port is most likely a server's last word to its client.
    stealthy = (PORT < FIRST_EPHEMERAL_PORT) & ((state == "RSTRH") | unanswered)
    stealthy = brief & (stealthy | (state.is_null() & (unanswered | bare_resets | no_payload)))
    refused = (state.is_in(["S0", "REJ", "RSTOS0"]) | stealthy) & ~connected
    known_empty = (pl.col("src_ack") == 0) | (pl.col("src_payload_bytes") == 0)
    half_open = brief & known_empty & ~has_data & ~connected & state.is_in(["S1", "RSTO"])
    return (
        pl.when(IS_ARP | IS_ICMP)
        .then(pl.when(received == 0).then(FAILED).otherwise(TOUCHED))
        .when(PROTO.is_in([TCP, SCTP]))
        .then(pl.when(refused).then(FAILED).when(half_open).then(TOUCHED).otherwise(SERVED))
        .otherwise(pl.when((received == 0) & (sent <= MOST_PROBE_DATAGRAMS)).then(FAILED).otherwise(SERVED))
        .cast(pl.UInt8)
    )
