"""Parses what several kinds of flow table spell alike."""

import polars as pl

from oddwire.readers.pairing.records import DST_PORT, IS_ICMP, SRC_PORT, UNNAMED
from oddwire.readers.text import values
from oddwire.readers.text.rows import Rows
from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN, URG

FLAG_LETTERS = {"F": FIN, "S": SYN, "R": RST, "P": PSH, "A": ACK, "U": URG}
FLAG_NAME = r"\W*([SAFRPUEC])(?:YN|CK|IN|ST|SH|RG|CE|WR)\W*"
MOST_ICMP = 255


def fill_missing(rows: Rows, dtype: type[pl.DataType], *names: str) -> None:
    rows.add(**{name: pl.lit(None, dtype) for name in names if name not in rows.frame})


def flags_from_letters(text: pl.Expr) -> pl.Expr:
    bits = (text.str.contains(letter, literal=True).cast(pl.UInt8) * bit for letter, bit in FLAG_LETTERS.items())
    return pl.sum_horizontal(bits, ignore_nulls=False).cast(pl.UInt8)


def tcp_flags(column: pl.Series) -> pl.Series:
    """Read flags as a number, or as letters such as ...AP.SF, or as names such as SYN|ACK."""
    numbers = (values.counts(column, 0xFFFF) & 0xFF).cast(pl.UInt8)
    if numbers.null_count() == column.null_count():
        return numbers
    text = pl.first().cast(pl.String).str.to_uppercase().str.replace_all(FLAG_NAME, "${1}")
    letters = pl.when(text.str.contains(r"^[. CENUAPRSF]+$")).then(flags_from_letters(text))
    return numbers.fill_null(column.to_frame().select(letters).to_series())


def parse_ports(rows: Rows, *, zero_is_echo_reply: bool) -> None:
    """For ICMP, give the type and the code. NetFlow packs both into the destination port, or writes TYPE.CODE there."""
    fill_missing(rows, pl.Int32, "src_port", "dst_port")
    if rows.frame.schema["dst_port"] == pl.String:
        parts = DST_PORT.str.extract_groups(r"^(\d{1,3})\.(\d{1,3})$").struct
        packed = parts[0].cast(pl.Int32, strict=False) * 256 + parts[1].cast(pl.Int32, strict=False)
        dotted = pl.when(IS_ICMP, SRC_PORT.cast(pl.String) == "0").then(packed.cast(pl.String))
        if rows.frame.select(IS_ICMP.any()).item():
            rows.add(dst_port=pl.coalesce(dotted, DST_PORT))
    rows.ports("src_port", "dst_port")
    is_packed = (SRC_PORT == 0) & ((DST_PORT > 0) | zero_is_echo_reply)
    is_plain = SRC_PORT.is_between(1, MOST_ICMP) & (DST_PORT <= MOST_ICMP)
    rows.add(
        src_port=pl.when(~IS_ICMP | is_plain).then(SRC_PORT).when(is_packed).then(DST_PORT // 256),
        dst_port=pl.when(~IS_ICMP | is_plain).then(DST_PORT).when(is_packed).then(DST_PORT % 256),
    )


def parse_protocol(rows: Rows) -> None:
    """Where there is a column of protocols, a row that names none is bad."""
    if "proto" not in rows.frame:
        rows.add(proto=pl.lit(UNNAMED, pl.Int32))
        return
    is_arp = pl.col("proto").cast(pl.String).str.to_lowercase() == "arp"
    rows.reject(pl.col("proto").is_null(), "unknown_protocol")
    rows.add(proto=pl.when(~is_arp).then("proto"))
    rows.protocols("proto")


def label(rows: Rows, wanted: bool) -> pl.Expr:
    return (pl.col("label") if wanted and "label" in rows.frame else pl.lit(None)).cast(pl.String).alias("label")
