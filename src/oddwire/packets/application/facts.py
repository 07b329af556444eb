"""Builds the dns, http and logins tables from exchanges."""

from collections.abc import Iterator

import polars as pl

from oddwire.packets.application.exchanges import ENDS, Exchanges, as_rows, or_null, texts
from oddwire.packets.application.logins import FAILURE, SUCCESS
from oddwire.packets.application.messages import Taken
from oddwire.packets.application.parsers import TABLE_SERVICES
from oddwire.packets.application.services import SSH
from oddwire.packets.application.signatures import SERVICES
from oddwire.packets.application.tls import Hellos
from oddwire.packets.application.users import user_name
from oddwire.records.dns import RECORD_TYPES, RESPONSE_CODES

QUESTION, ANSWER = pl.col("questions").list.first(), pl.col("answer")


def _named(code: str, names: dict[int, str], prefix: str) -> pl.Expr:
    unnamed = pl.when(pl.col(code) >= 0).then(pl.format(f"{prefix}{{}}", code))
    return pl.col(code).replace_strict(names, default=unnamed)


def _dns(exchanges: pl.DataFrame) -> pl.DataFrame:
    lines = ANSWER.str.split("\n")
    return exchanges.select(
        "time",
        *ENDS,
        query=or_null(pl.coalesce(QUESTION, lines.list.first())),
        qtype=_named("code", RECORD_TYPES, "TYPE"),
        rcode=_named("outcome", RESPONSE_CODES, "RCODE"),
        answers=lines.list.slice(1),
    )


def _header(head: pl.Expr, name: str) -> pl.Expr:
    value = head.str.extract(rf"\n(?i-u:{name}):[^\n]*", 0).str.slice(len(name) + 2)
    return value.str.strip_prefix(r"\x09").str.strip_chars(" ")


def _http(exchanges: pl.DataFrame) -> pl.DataFrame:
    # Splitting is several times as fast as a pattern with groups.
    start = QUESTION.str.splitn("\n", 2).struct[0].str.splitn(" ", 2).struct.rename_fields(["method", "rest"])
    rest = pl.col("rest")
    has_version = rest.str.tail(len(" HTTP/1.1")).str.starts_with(" HTTP/1.")
    return exchanges.with_columns(start.struct.unnest()).select(
        "time",
        *ENDS,
        "method",
        uri=pl.when(has_version).then(rest.str.head(-len(" HTTP/1.1"))).otherwise(rest).str.strip_chars(" "),
        host=_header(QUESTION, "host"),
        version=pl.coalesce(pl.when(has_version).then(rest.str.tail(3)), ANSWER.str.slice(5, 3)),
        user_agent=_header(QUESTION, "user-agent"),
        referrer=_header(QUESTION, "referer"),
        status=ANSWER.str.slice(9, 3).cast(pl.Int32, strict=False),
        content_type=_header(ANSWER, "content-type"),
        request_bytes=_header(QUESTION, "content-length").cast(pl.Int64, strict=False),
        response_bytes=_header(ANSWER, "content-length").cast(pl.Int64, strict=False),
    )


def _logins(exchanges: pl.DataFrame) -> pl.DataFrame:
    is_ssh, lines = pl.col("service") == SSH, pl.col("questions").list.join("\n")
    only_a_name = lines.str.contains(r"^(?i:USER[^\n]*\n?)+$") & ANSWER.is_null()
    return exchanges.filter(is_ssh | ~only_a_name).select(
        "time",
        *ENDS,
        service=pl.col("service").replace_strict(dict(enumerate(SERVICES))),
        user=user_name(pl.when(~is_ssh).then(lines)),
        success=pl.col("outcome").replace_strict({SUCCESS: True, FAILURE: False}, default=None),
        attempts=pl.when(~is_ssh).then(1),
        client=pl.when(is_ssh).then(QUESTION),
        server=pl.when(is_ssh).then(ANSWER),
    )


BUILDERS = {"dns": _dns, "http": _http, "logins": _logins}


class Facts:
    def __init__(self) -> None:
        self._exchanges, self._hellos = Exchanges(), Hellos()

    @property
    def evicted(self) -> int:
        return self._exchanges.evicted

    def tables(self, messages: Taken, hellos: Taken, ended_flows: pl.Series) -> Iterator[tuple[str, pl.DataFrame]]:
        records, content = messages
        exchanges = self._exchanges.pair(as_rows(records).with_columns(texts(content)), ended_flows)
        for table, build in BUILDERS.items():
            if len(found := exchanges.filter(pl.col("service").is_in(TABLE_SERVICES[table]))):
                yield table, build(found)
        if (rows := self._hellos.table(*hellos)) is not None:
            yield "tls", rows
