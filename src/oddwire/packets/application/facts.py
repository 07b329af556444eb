"""Builds the tables of what applications said."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddwire.packets import arrow
from oddwire.packets.application import claims, dns, http
from oddwire.packets.application.exchanges import Exchanges, Pairing
from oddwire.packets.application.fields import fields_of, time_and_ends
from oddwire.packets.application.logins import FAILURE, LINE, SUCCESS
from oddwire.packets.application.messages import Taken
from oddwire.packets.application.parsers import TABLE_SERVICES
from oddwire.packets.application.services import SSH
from oddwire.packets.application.signatures import SERVICES
from oddwire.packets.application.tls import Hellos
from oddwire.packets.application.users import user_names
from oddwire.packets.conformance.runner import VIOLATIONS
from oddwire.packets.layout import ARP
from oddwire.packets.memory import Records
from oddwire.records.dns import RECORD_TYPES, RESPONSE_CODES
from oddwire.records.tables import CLAIM_KINDS, TABLES

Columns = dict[str, pl.Series]


def _named(codes: Records, names: dict[int, str], prefix: str) -> pl.Series:
    """A code of -1 is none."""
    seen = np.bincount(codes + 1) > 0
    texts = [None if code < 0 else names.get(code, f"{prefix}{code}") for code in (np.flatnonzero(seen) - 1).tolist()]
    return pl.Series(texts, dtype=pl.String).gather((np.cumsum(seen) - 1)[codes + 1])


def _dns(exchanges: Exchanges, firsts: Records) -> Columns:
    answers = exchanges.fields("answer")
    return {
        "query": exchanges.fields("question").column(dns.NAME).fill_null(answers.column(dns.NAME)),
        "qtype": _named(firsts["code"], RECORD_TYPES, "TYPE"),
        "rcode": _named(firsts["outcome"], RESPONSE_CODES, "RCODE"),
        "answers": answers.lines(dns.ANSWERS),
    }


def _http(exchanges: Exchanges, firsts: Records) -> Columns:
    request, response = exchanges.fields("question"), exchanges.fields("answer")
    return {
        "method": request.column(http.METHOD),
        "host": request.column(http.HOST),
        "uri": request.column(http.URI),
        "version": request.column(http.VERSION).fill_null(response.column(http.VERSION)),
        "user_agent": request.column(http.USER_AGENT),
        "referrer": request.column(http.REFERRER),
        "status": arrow.numbers(firsts["outcome"], firsts["outcome"] >= 0),
        "content_type": response.column(http.CONTENT_TYPE),
        "request_bytes": request.column(http.CONTENT_LENGTH).cast(pl.Int64, strict=False),
        "response_bytes": response.column(http.CONTENT_LENGTH).cast(pl.Int64, strict=False),
    }


def _logins(exchanges: Exchanges, firsts: Records) -> Columns:
    records, content, links, rows = exchanges
    is_ssh, outcome = firsts["service"] == SSH, firsts["outcome"]
    said = np.flatnonzero(np.isin(links["first"], rows[~is_ssh]) & records["from_client"])
    lines = pl.DataFrame({"first": links["first"][said], "line": fields_of(records, said, content).column(LINE)})
    attempts = lines.group_by("first").agg(pl.col("line").str.join("\n"))
    attempts = pl.DataFrame({"first": rows.astype(np.int32)}).join(attempts, "first", "left", maintain_order="left")
    only_a_name = attempts["line"].str.contains(r"^(?i-u:USER)[^\n]*(?:\n(?i-u:USER)[^\n]*)*$").fill_null(False)
    return {
        "service": _named(firsts["service"].astype(int), dict(enumerate(SERVICES)), ""),
        "user": user_names(attempts["line"]),
        "success": arrow.numbers(outcome, (outcome == SUCCESS) | (outcome == FAILURE)) == SUCCESS,
        "attempts": arrow.numbers(np.ones(len(rows), np.int32), ~is_ssh),
        "client": exchanges.fields("question").column(LINE).set(pl.Series(~is_ssh), None),
        "server": exchanges.fields("answer").column(LINE),
        "keep": ~only_a_name | pl.Series(links["answer"][rows] >= 0),
    }


def _violations(exchanges: Exchanges, firsts: Records) -> Columns:
    protocol, name = (pl.Series(names).gather(firsts["code"].copy()) for names in zip(*VIOLATIONS, strict=True))
    return {"protocol": protocol, "violation": name, "by_src": pl.Series(firsts["from_client"].copy())}


def _claims(exchanges: Exchanges, firsts: Records) -> Columns:
    return {
        "proto": arrow.numbers(firsts["proto"], firsts["proto"] != ARP),
        "mac": exchanges.fields("question").column(claims.MAC),
        "kind": pl.Series(CLAIM_KINDS).gather(firsts["code"].copy()),
    }


BUILDERS = {"dns": _dns, "http": _http, "logins": _logins, "violations": _violations, "claims": _claims}


class Facts:
    def __init__(self, tables: frozenset[str]) -> None:
        self._builders = {table: build for table, build in BUILDERS.items() if table in tables}
        self._pairing, self._hellos = Pairing(), Hellos()

    @property
    def evicted(self) -> int:
        return self._pairing.evicted

    def tables(self, messages: Taken, hellos: Taken, ended_flows: pl.Series) -> Iterator[tuple[str, pl.DataFrame]]:
        yield from self._tables_of(self._pairing.pair(messages, ended_flows))
        if (found := self._hellos.table(*hellos)) is not None:
            yield "tls", found

    def waiting(self, flows: pl.Series) -> Iterator[tuple[str, pl.DataFrame]]:
        """Give the questions of these flows that have no answer yet."""
        return self._tables_of(self._pairing.peek(flows))

    def _tables_of(self, over: Exchanges) -> Iterator[tuple[str, pl.DataFrame]]:
        services = over.records["service"][over.rows]
        for table, build in self._builders.items():
            exchanges = over._replace(rows=over.rows[np.isin(services, TABLE_SERVICES[table], kind="table")])
            if len(firsts := exchanges.firsts()):
                columns = time_and_ends(firsts) | build(exchanges, firsts)
                rows = pl.DataFrame({name: columns[name] for name in TABLES[table]})
                yield table, rows.filter(columns["keep"]) if "keep" in columns else rows
