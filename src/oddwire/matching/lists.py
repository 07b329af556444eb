"""Reads lists of indicators, as feeds and people write them."""

from contextlib import suppress
from functools import cache
from ipaddress import IPv6Network

import polars as pl

from oddwire.records.networks import NO_SINGLE_HOST, NUMBER, PRIVATE, ipv4_number, number_range

FANGS = {"[.]": ".", "(.)": ".", "{.}": ".", "[dot]": ".", "(dot)": ".", "[:]": ":", "[://]": "://", "\\.": "."}
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
ADDRESSES = rf"(?-u)^{_IPV4}(?:/(?:3[0-2]|[12]?\d)|-{_IPV4})?$"
DOMAIN = r"^(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}$"
JA4 = r"^[tqd][0-9a-z]{9}_[0-9a-f]{12}_[0-9a-f]{12}$"
SINKHOLE = r"^(?:0\.0\.0\.0|127\.0\.0\.1|::1?|255\.255\.255\.255|f[ef][0-9a-f]{2}::[0-9](?:%\w+)?)\s+[a-z0-9]"
LOCAL_NAME = r"^(?:local(?:host(?:\.localdomain)?)?|broadcasthost|ip6-\w+|0\.0\.0\.0)$"
SPACED_RANGE = rf"^({_IPV4})\s*-\s*({_IPV4})"
DSHIELD_BLOCK = rf"^({_IPV4})\s+{_IPV4}\s+(\d\d?)(?:\s.*)?$"
ROW_OF_ADDRESSES = rf"^(?:{_IPV4}(?:/\d+)?(?:[\s,;]+|$)){{3,}}$"  # two may be an attacker and its victim
ELEMENT_HIDING = r"^[^\s#]*[a-z]#@?[?$]?#"  # an ad blocker's rule for a page of an honest site
FIELD = r""" *(?:"[^"]*"|[^,;|\t"]*) *[,;|\t]"""
MOST_COLUMNS = 6

ENTRY = pl.col("entry")
IS_USABLE = pl.col("is_name") | (pl.col("first") <= pl.col("last")).fill_null(False)


def column_of(text: str) -> int | None:
    """Find the first column whose first lines are mostly entries."""
    heads = (entries(text[: 1 << 14], column) for column in range(MOST_COLUMNS))
    return next((column for column, rows in enumerate(heads) if 2 * len(rows.filter(IS_USABLE)) >= len(rows) > 0), None)


def entries(text: str, column: int = 0) -> pl.DataFrame:
    """Return each `entry` with its `line`, and either `is_name` or the `first` and `last` address. Others are junk."""
    rows = pl.read_lines(text.encode(errors="replace"), name="entry").with_row_index("line", 1)
    rows = _words(rows.with_columns(ENTRY.str.to_lowercase().str.replace_many(FANGS)), column)
    # A URL with a path stays junk, since its host may serve the innocent too.
    bare = ENTRY.str.replace(r"^(?:[a-z]+://|\|\||\*?\.)", "").str.strip_chars_end("/^.")
    bare = pl.when(bare.str.contains(r"^[^:]+:\d+$|\]:\d+$")).then(bare.str.replace(r":\d+$", "")).otherwise(bare)
    rows = rows.with_columns(bare.str.strip_chars("[]")).filter(ENTRY != "", ~ENTRY.str.contains(LOCAL_NAME))
    foreign = rows.filter(ENTRY.str.contains(r"[^\x00-\x7f]"))["entry"].unique()
    rows = rows.with_columns(ENTRY.replace({name: _on_the_wire(name) for name in foreign}))
    is_ipv4, is_ipv6 = ENTRY.str.contains(ADDRESSES), ENTRY.str.contains(r"^[0-9a-f.]*:[0-9a-f:.]+(?:/\d+)?$")
    others = rows.filter(~is_ipv4, ~is_ipv6).with_columns(is_name=ENTRY.str.contains(f"{DOMAIN}|{JA4}"))
    rows = pl.concat([_ipv4_ranges(rows.filter(is_ipv4)), _ipv6_ranges(rows.filter(is_ipv6)), others], how="diagonal")
    return rows.with_columns(pl.col("is_name").fill_null(False))


def _words(lines: pl.DataFrame, column: int) -> pl.DataFrame:
    """Give a row for each word that should be an entry."""
    lines = lines.filter(~ENTRY.str.contains(ELEMENT_HIDING))
    text = ENTRY.str.replace(r"(?:#|^\s*[;!]|(?:^|\s)//).*", "")
    text = text.str.replace(rf"^(?:{FIELD}){{{column}}}", "") if column else text
    lines = lines.with_columns(text.str.strip_chars().str.strip_chars_start("\"'"))
    plain, lines = (lines.filter(ENTRY.str.contains(r"[\s,;|\"']") == several) for several in (False, True))
    text = ENTRY.str.replace(SPACED_RANGE, "${1}-${2}").str.replace(DSHIELD_BLOCK, "${1}/${2}")
    is_hosts_file, is_row = ENTRY.str.contains(SINKHOLE), ENTRY.str.contains(ROW_OF_ADDRESSES)
    parts = (
        lines.filter(~is_hosts_file, ~is_row).with_columns(text.str.replace(r"(?:[\s,;\"']|\b\|).*", "")),
        lines.filter(is_hosts_file).with_columns(ENTRY.str.extract_all(r"\S+").list.slice(1)).explode("entry"),
        lines.filter(~is_hosts_file, is_row).with_columns(ENTRY.str.extract_all(r"[^\s,;]+")).explode("entry"),
    )
    return pl.concat([plain, *parts])


@cache
def covers_local_block() -> pl.Expr:
    """Firewall lists hold the private and multicast blocks whole, as addresses that the Internet must not use."""
    blocks = (*PRIVATE.members, *NO_SINGLE_HOST.members)
    return pl.any_horizontal(
        (pl.col("first") <= pl.lit(first, NUMBER)) & (pl.col("last") >= pl.lit(last, NUMBER))
        for first, last in map(number_range, blocks)
    ).fill_null(False)


def _ipv4_ranges(rows: pl.DataFrame) -> pl.DataFrame:
    ends = ENTRY.str.split_exact("-", 1).struct
    block = ends[0].str.split_exact("/", 1).struct
    size = pl.lit(2, pl.UInt64).pow(32 - block[1].cast(pl.UInt32).fill_null(32)).cast(NUMBER)
    rows = rows.with_columns(start=block[0], end=ends[1], size=size)
    first = ipv4_number(pl.col("start")) // pl.col("size") * pl.col("size")
    return rows.select(
        "line", ENTRY, first=first, last=pl.coalesce(ipv4_number(pl.col("end")), first + pl.col("size") - 1)
    )


def _ipv6_ranges(rows: pl.DataFrame) -> pl.DataFrame:
    ranges = pl.DataFrame(map(_ipv6_range, rows["entry"]), {"first": NUMBER, "last": NUMBER}, orient="row")
    return rows.hstack(ranges)


def _ipv6_range(entry: str) -> tuple[int | None, int | None]:
    with suppress(ValueError):
        return number_range(IPv6Network(entry, strict=False))
    return None, None


def _on_the_wire(name: str) -> str:
    with suppress(UnicodeError):
        return name.encode("idna").decode()
    return name
