"""Parses columns of text or numbers. What is not a value of the kind becomes null."""

import socket
from functools import lru_cache
from ipaddress import IPv6Address

import polars as pl

from oddwire.records.protocols import PROTOCOL_NAMES

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_GROUP = "[1-9a-f][0-9a-f]{0,3}"
_SHORTENED = (f"(?:{_GROUP}:){{{left}}}(?::|(?::{_GROUP}){{1,{6 - left}}})" for left in range(1, 6))
# Most of the addresses that are written right already, which spares them a call into Python.
WELL_WRITTEN = rf"^(?:{_OCTET}(?:\.{_OCTET}){{3}}|{_GROUP}(?::{_GROUP}){{7}}|{'|'.join(_SHORTENED)})$"
LONGEST_ADDRESS = 80  # with brackets and a zone
DOTTED_THOUSANDS = r"^\s*[1-9]\d{0,2}(?:\.\d{3})+\s*$"
DOUBTFUL_DOT = r"^\s*[1-9]\d{0,2}\.000\s*$"
# A fraction of three digits could be one more group.
GROUPED_REAL = r"^(?<whole>[1-9]\d{0,2}(?:[,. \u00a0\u202f']\d{3})+)(?<fraction>[.,](?:\d\d?|\d{4,}))$"
LARGEST_COUNT = 1 << 53
LONGEST_DURATION = 100 * 366 * 86400

ESCAPES = {"\\\\": "\\", '\\"': '"'} | {f"\\x{code:02{case}}": chr(code) for code in range(32, 127) for case in "xX"}

# IANA's keywords, and the spellings of common tools.
PROTOCOLS = {name: number for number, name in PROTOCOL_NAMES.items()} | {
    **{"hopopt": 0, "igmp": 2, "ggp": 3, "ipv4": 4, "ipip": 4, "ipencap": 4, "egp": 8, "igp": 9, "pup": 12},
    **{"rdp": 27, "dccp": 33, "ipv6": 41, "ipv6-route": 43, "ipv6-frag": 44, "rsvp": 46, "gre": 47, "esp": 50},
    **{"ah": 51, "ipv6-icmp": 58, "icmp6": 58, "icmp-v6": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "eigrp": 88},
    **{"ospf": 89, "ospfigp": 89, "etherip": 97, "pim": 103, "ipcomp": 108, "vrrp": 112, "pgm": 113, "l2tp": 115},
    **{"isis": 124, "udplite": 136, "mpls-in-ip": 137, "hip": 139},
}
_KEYWORDS, _NUMBERS = pl.Enum(list(PROTOCOLS)), pl.Series(list(PROTOCOLS.values()), dtype=pl.Int32)


def addresses(texts: pl.Series) -> pl.Series:
    """Write IPv4 dotted and IPv6 as in RFC 5952. An IPv4-mapped address is its IPv4 host."""
    texts = texts.cast(pl.String)
    unusual = texts.filter(~texts.str.contains(WELL_WRITTEN)).unique()
    changes = {text: address for text in unusual if (address := _address(text[:LONGEST_ADDRESS])) != text}
    return texts.replace(changes) if changes else texts


@lru_cache(maxsize=1 << 16)
def _address(text: str) -> str | None:
    text = text.strip().removeprefix("[").removesuffix("]").partition("%")[0]
    family = socket.AF_INET6 if ":" in text else socket.AF_INET
    try:
        text = socket.inet_ntop(family, socket.inet_pton(family, text))
    except (OSError, ValueError):
        return None
    return str(IPv6Address(text).ipv4_mapped or IPv6Address(text)) if ":" in text and "." in text else text


def counts(column: pl.Series, largest: int = LARGEST_COUNT) -> pl.Series:
    """Read whole numbers from 0 up, also written as 0x1f, 31.0, 3.1e1, 1,031 or 1.031."""
    numbers = column if column.dtype.is_integer() else _whole_numbers(column.cast(pl.String))
    return _within(numbers, largest).cast(pl.Int64)


def _whole_numbers(texts: pl.Series) -> pl.Series:
    numbers = texts.cast(pl.Int64, strict=False)
    if numbers.null_count() == texts.null_count():
        return numbers
    text = pl.first().str.strip_chars()
    grouped = text.str.contains(r"^[1-9]\d{0,2}(?:[, \u00a0\u202f']\d{3})+$")
    # A dot groups thousands unless the column shows decimals. If every value is like 50.000, nobody can tell.
    dotted = text.str.contains(DOTTED_THOUSANDS)
    grouped |= dotted & (dotted == text.str.contains(".", literal=True)).all()
    text = pl.when(~text.str.contains(DOUBTFUL_DOT).all()).then(text)
    real = pl.when(grouped).then(text.str.replace_all(r"\D", "")).otherwise(text).cast(pl.Float64, strict=False)
    hexadecimal = text.str.extract(r"^0[xX]([0-9a-fA-F]+)$").str.to_integer(base=16, strict=False)
    whole = pl.when(real == real.floor()).then(real).cast(pl.Int64, strict=False)
    return texts.to_frame().select(pl.coalesce(numbers, hexadecimal, whole)).to_series()


def ports(column: pl.Series) -> pl.Series:
    return counts(column, 65535).cast(pl.Int32)


def protocols(column: pl.Series) -> pl.Series:
    """Read IP protocols, by number or by name in any case."""
    if column.dtype.is_numeric():
        return counts(column, 255).cast(pl.Int32)
    usual = column.cast(pl.String).cast(_KEYWORDS, strict=False)
    if usual.null_count() == column.null_count():
        return _NUMBERS.gather(usual.to_physical())
    distinct = column.cast(pl.String).unique().drop_nulls()
    named = distinct.str.strip_chars().str.to_lowercase().replace_strict(PROTOCOLS, default=None, return_dtype=pl.Int64)
    numbers = named.fill_null(counts(distinct, 255))
    return column.cast(pl.String).replace_strict(distinct, numbers, default=None, return_dtype=pl.Int32)


def reals(column: pl.Series) -> pl.Series:
    """Read numbers with a decimal point or a decimal comma, also after thousands, as in 1,200.5 or 1 200,5."""
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        text = pl.first().str.strip_chars()
        parts = text.str.extract_groups(GROUPED_REAL).struct
        text = pl.coalesce(parts["whole"].str.replace_all(r"\D", "") + parts["fraction"], text)
        return (
            column.to_frame()
            .select(text.str.replace(",", ".").cast(pl.Float64, strict=False).alias(column.name))
            .to_series()
        )
    return numbers


def seconds(column: pl.Series) -> pl.Series:
    """Read seconds as a duration."""
    return microseconds(_within(reals(column), LONGEST_DURATION)).cast(pl.Duration("us"))


def microseconds(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64, strict=False)


def _within(numbers: pl.Series, largest: int) -> pl.Series:
    low, high = numbers.min(), numbers.max()
    if isinstance(low, int | float) and isinstance(high, int | float) and low >= 0 and high <= largest:
        return numbers
    return numbers.to_frame().select(pl.when(pl.first().is_between(0, largest)).then(pl.first())).to_series()


def unescaped(text: pl.Expr) -> pl.Expr:
    """Undo the backslash escapes of a log, but leave bytes that do not print spelled out."""
    return text.str.replace_many(list(ESCAPES), list(ESCAPES.values()))
