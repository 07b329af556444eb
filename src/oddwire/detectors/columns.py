"""What a protocol and a port say, in any detector's rows."""

import polars as pl

from oddwire.records.protocols import (
    COMMON_SERVER_PORTS,
    FIRST_USER_PORT,
    ICMP,
    ICMPV6,
    NEIGHBOUR_SOLICITATION,
    PROTOCOL_NAMES,
)

PROTO, PORT = pl.col("proto"), pl.col("port")
IS_ARP = PROTO.is_null()
IS_ICMP = PROTO.is_in([ICMP, ICMPV6]).fill_null(False)
IS_SOLICITATION = PROTO.eq_missing(ICMPV6) & PORT.eq_missing(NEIGHBOUR_SOLICITATION)
RESOLVES_ADDRESS = IS_ARP | IS_SOLICITATION
IS_WELL_KNOWN = ((PORT < FIRST_USER_PORT) | PORT.is_in(COMMON_SERVER_PORTS)).fill_null(False)

# Of a flow. ICMP keeps its type in the source's port.
ASKED_PORT = pl.when(IS_ICMP).then("src_port").otherwise("dst_port")
IS_ECHO = ((PROTO == ICMP) & (pl.col("src_port") == 8)) | ((PROTO == ICMPV6) & (pl.col("src_port") == 128))

_PROTO_NAME = PROTO.replace_strict(PROTOCOL_NAMES, default=pl.format("IP protocol {}", PROTO))
SERVICE = (
    pl.when(IS_ARP)
    .then(pl.lit("ARP"))
    .when(IS_SOLICITATION)
    .then(pl.lit("neighbour discovery"))
    .when(IS_ICMP)
    .then(pl.lit("ICMP"))
    .otherwise(pl.concat_str(PORT, _PROTO_NAME, separator="/", ignore_nulls=True))
    .alias("service")
)
