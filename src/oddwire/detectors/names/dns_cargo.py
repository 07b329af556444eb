"""How many encoded characters each look-up carries out in its name and back in its answer. None of them is kept."""

import polars as pl

from oddwire.detectors import messages
from oddwire.detectors.contract import Reduction
from oddwire.detectors.names.spelling import randomness
from oddwire.records.domains import has_public_suffix, registered_domain
from oddwire.records.incidents import ACTIVITY_KEYS

LONG_NAME = 100  # characters before the domain: data, however it is spelled
FEWEST_IN_NAME = 16  # Chrome's start-up probes have up to 15 random letters
FEWEST_IN_POLL = 6  # an idle tunnel still numbers its queries, to get past caches
FEWEST_IN_TEXT, FEWEST_IN_TARGET = 32, 64  # of an answer: a TXT or NULL record, or one that names a host
NO_DOMAIN = "no domain"  # a client that talks straight to its server needs none

EVERYDAY_TYPES = ["A", "AAAA", "HTTPS", "SVCB", "PTR", "SOA", "NS", "DS", "DNSKEY", "CAA"]
TYPES_THAT_NAME_A_HOST = ["CNAME", "MX", "SRV", "NAPTR"]
ESCAPED_BYTE = r"\\x[0-9a-f]{2}"
ADDRESS = r"\b(?:(?:[0-9a-f]\.){31}[0-9a-f]|(?:\d{1,3}[.-]){3}\d{1,3})\b"
# Service discovery, mail keys, and a whole name with a search suffix or a block list's zone after it.
NO_CARGO = r"(?:^|\.)_(?:tcp|udp|msdcs|domainkey|dmarc|acme-challenge)(?:\.|$)|\.(?:com|net|org|io)(?:\.|$)"
POLICY = r"(?i)\bv=(?:spf|dkim|dmarc|sts|tlsrpt|bimi)|verification|https?://"

NAME, DOMAIN, PREFIX, TYPE, SENT, RECEIVED = map(pl.col, ("name", "domain", "prefix", "qtype", "sent", "received"))
IS_UNUSUAL_TYPE = ~TYPE.is_in(EVERYDAY_TYPES).fill_null(True)


def _names(queries: pl.Series) -> pl.DataFrame:
    """Split each name into its `domain` and the `prefix` before it, and count the latter's `encoded` characters."""
    name = pl.col("query").str.to_lowercase().str.strip_suffix(".").str.replace_all(ESCAPED_BYTE, "?")
    names = queries.unique().to_frame().with_columns(name=name)
    names = names.filter(~NAME.str.ends_with(".arpa")).with_columns(domain=registered_domain(NAME))
    direct = ~has_public_suffix(DOMAIN) & DOMAIN.str.contains(rf"[^.]{{{FEWEST_IN_NAME}}}$|^[^.]{{48}}|\.dnscat$")
    names = names.select(
        "query",
        NAME,
        domain=pl.when(direct).then(pl.lit(NO_DOMAIN)).otherwise(DOMAIN),
        prefix=pl.when(direct).then(NAME).otherwise(NAME.str.strip_suffix(DOMAIN)),
    )
    is_long = PREFIX.str.len_chars() >= LONG_NAME
    names = names.filter(PREFIX != "", is_long | ~PREFIX.str.contains(NO_CARGO))
    labels = names.select("query", label=PREFIX.str.replace(ADDRESS, "").str.extract_all(r"[^.]{4,}"))
    labels = labels.explode("label").drop_nulls()
    labels = labels.filter(randomness(labels["label"]) > 0)
    encoded = labels.group_by("query").agg(encoded=pl.col("label").str.len_chars().sum())
    size = pl.when(is_long | (DOMAIN == NO_DOMAIN)).then(PREFIX.str.len_chars()).otherwise("encoded")
    return names.join(encoded, on="query", how="left").with_columns(encoded=size.fill_null(0))


def _rows(dns: pl.LazyFrame) -> pl.LazyFrame:
    dns = dns.filter(messages.ASKS_A_RESOLVER, IS_UNUSUAL_TYPE | (pl.col("query").str.len_bytes() > FEWEST_IN_NAME))
    encoded, answers, answer = pl.col("encoded"), pl.col("answers"), pl.element()
    rows = dns.join(_names(dns.select("query").collect().to_series()).lazy(), on="query")
    rows = rows.filter(IS_UNUSUAL_TYPE | (encoded >= FEWEST_IN_NAME))
    text = pl.when(IS_UNUSUAL_TYPE).then(answers).list.sort().list.join("").str.replace_all(ESCAPED_BYTE, "?")
    fewest = pl.when(TYPE.is_in(TYPES_THAT_NAME_A_HOST)).then(FEWEST_IN_TARGET).otherwise(FEWEST_IN_TEXT)
    longest = answers.list.eval(answer.str.len_chars()).list.max()
    rows = rows.with_columns(text=pl.when(longest >= fewest, ~text.str.contains(POLICY)).then(text))
    rows = rows.with_columns(
        sent=pl.when(TYPE == "NULL").then(PREFIX.str.len_chars()).otherwise(encoded).cast(pl.Int64),
        received=pl.col("text").str.len_chars().fill_null(0).cast(pl.Int64),
        message=pl.struct(NAME, "text").hash(),
    )
    addresses = answers.list.eval(answer.filter(answer.str.contains(r"^[\d.]+$|^[0-9a-f]*:[0-9a-f:]+$")))
    return rows.filter((SENT >= FEWEST_IN_POLL) | (RECEIVED > 0)).select(
        *messages.ACTIVITY,
        *(DOMAIN, TYPE, SENT, RECEIVED, "message"),
        variant=pl.col("message") % messages.VARIANTS,
        address=pl.when(~IS_UNUSUAL_TYPE).then(addresses.list.min()),
    )


CARGO = Reduction(
    name="encoded look-ups",
    table="dns",
    rows=_rows,
    keys=(*ACTIVITY_KEYS, "domain", "qtype", "variant"),
    measures=(*messages.MEASURES, pl.max("sent", "received"), pl.min("message", "address")),
    cap=messages.MOST_ROWS,
    keep=messages.keep_first(pl.col("address").is_null()),
)
