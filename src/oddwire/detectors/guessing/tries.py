"""Tries to log in, whatever shows them: a server's verdicts, web requests, or only the size of sessions."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from oddwire.detectors import tallies
from oddwire.detectors.contract import Reduction, Scene
from oddwire.detectors.tallies import FIRST_AND_LAST, FLOWS, LASTED, by_time, ends, payload
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW


class Service(NamedTuple):
    ports: tuple[int, ...]
    least_sent: int
    """Bytes of data. A monitor that only connects sends less."""
    most_received: int
    """Bytes of data in a session that never got past the login."""


SERVICES = {
    "ssh": Service((22, 2222), 300, 7_000),
    "rdp": Service((3389,), 400, 5_000),
    "telnet": Service((23, 2323), 10, 1_500),
    "ftp": Service((21,), 15, 500),
    "pop3": Service((110,), 15, 250),
    "imap": Service((143,), 15, 400),
    "vnc": Service((5900, 5901, 5902), 25, 150),
    "smb": Service((139, 445), 300, 1_400),
    "mssql": Service((1433,), 150, 2_500),
    "mysql": Service((3306,), 40, 260),
    "postgresql": Service((5432,), 40, 350),
}
BY_PORT = {port: name for name, service in SERVICES.items() for port in service.ports}
MOST_SENT, LONGEST_SECONDS = 10_000, 300
WIDEST_SPREAD = 0.2
MOST_ROWS = 1_000_000

PATH = pl.col("uri").str.slice(0, pl.col("uri").str.find("?", literal=True))
_LOGIN_PAGE = r"(?i)log[-_]?[io]n\b|sign[-_]?in\b|xmlrpc|authenticate|security_check|/(auth|sessions?)(\.\w+)?/?(\?|$)"
ASKS_TO_LOG_IN = ((pl.col("method") == "POST") & pl.col("uri").str.contains(_LOGIN_PAGE)) | pl.col("uri").str.contains(
    r"(?i)[?&](pass(word|wd)?|pwd)="
)

FAILED, PAIR = pl.col("failed"), ["source", "target", "proto", "port"]
COLUMNS = [*ACTIVITY_KEYS, "service", "account", "failed", "tries", "flows", "minutes", "first_seen", "last_seen"]


def _timed(rows: pl.LazyFrame) -> pl.LazyFrame:
    return by_time(rows, window=WINDOW).with_columns(minutes=tallies.bit(pl.col("first_seen").dt.minute()))


def _verdicts(logins: pl.LazyFrame) -> pl.LazyFrame:
    rows = logins.drop_nulls(["time", "src_ip", "success"])
    tries = pl.when("success").then(1).otherwise(pl.col("attempts").fill_null(1)).cast(pl.Int64)
    return _timed(
        rows.select("service", **ends("time", "time"), account="user", failed=~pl.col("success"), tries=tries)
    )


def _web_answers(http: pl.LazyFrame) -> pl.LazyFrame:
    status = pl.col("status")
    refusal = pl.when(status == 401).then(2).when(status.is_between(300, 399)).then(0).when(status < 300).then(1)
    rows = http.drop_nulls(["time", "src_ip", "status"]).filter(refusal.is_not_null())
    return _timed(rows.select(**ends("time", "time"), page=PATH.hash(), refusal=refusal, is_form=ASKS_TO_LOG_IN))


def _sessions(flows: pl.LazyFrame) -> pl.LazyFrame:
    """A session that is too large for a refusal, but not by far, has a null `failed`."""
    named, port = pl.col("service"), pl.col("dst_port")
    rows = tallies.only(flows, tallies.IS_CONNECTION, port.is_in(list(BY_PORT)) | named.is_in(list(SERVICES)))
    by_port = port.replace_strict(BY_PORT, default=None, return_dtype=pl.String)
    rows = rows.with_columns(service=pl.when(named.is_in(list(SERVICES))).then(named).otherwise(by_port))
    least, most = (
        named.replace_strict({name: getattr(service, field) for name, service in SERVICES.items()}, default=None)
        for field in ("least_sent", "most_received")
    )
    sent, received = payload("src"), payload("dst")
    small = (sent <= MOST_SENT) & (received <= most) & (LASTED <= LONGEST_SECONDS).fill_null(True)
    failed = pl.when(small).then(True).when(sent + received > 2 * (MOST_SENT + most)).then(False)
    rows = rows.filter(sent >= least, received > 0, pl.col("state").ne_missing("OTH"))
    return _timed(rows.select("service", **ends(), **tallies.sizes(sent + received), failed=failed))


def _reduction(
    name: str, table: str, rows: Callable[[pl.LazyFrame], pl.LazyFrame], keys: tuple[str, ...], *sums: pl.Expr
) -> Reduction:
    measures = (FLOWS.sum(), pl.col("minutes").bitwise_or(), *FIRST_AND_LAST, *sums)
    return Reduction(name, table, rows, (*ACTIVITY_KEYS, *keys), measures, MOST_ROWS, tallies.busiest)


VERDICTS = _reduction("logins", "logins", _verdicts, ("service", "account", "failed"), pl.sum("tries"))
WEB_ANSWERS = _reduction("web logins", "http", _web_answers, ("page", "refusal", "is_form"))
SESSIONS = _reduction("login sessions", "flows", _sessions, ("service", "failed"), tallies.SIZE_SUMS)


def _web_tries(rows: pl.DataFrame) -> pl.DataFrame:
    """A site refuses with the worst answer that it gives there: 401, or else the form again, or else a redirect."""
    page, refusal = [*PAIR, "page", "is_form"], pl.col("refusal")
    rows = rows.join(rows.filter(pl.col("is_form") | (refusal == 2)), on=page, how="semi", nulls_equal=True)
    failed = refusal == refusal.max().over(page)
    return rows.with_columns(service=pl.lit("http"), account=pl.col("page").cast(pl.String), failed=failed, tries=FLOWS)


def all_tries(scene: Scene) -> pl.DataFrame:
    """Give `COLUMNS`, and what each row was `seen_in`. On the web, a page stands in for the `account`."""
    verdicts, sessions = scene[VERDICTS], scene[SESSIONS]
    judged = verdicts.group_by(PAIR).agg(judged=FLOWS.sum())
    sessions = sessions.join(judged, on=PAIR, how="left").filter(
        2 * pl.col("judged").fill_null(0) < FLOWS.sum().over(PAIR)
    )
    varied = FAILED & (tallies.SIZE_SPREAD.over(SESSIONS.keys) > WIDEST_SPREAD)
    sessions = sessions.with_columns(failed=pl.when(~varied).then(FAILED), account=pl.lit(None, pl.String), tries=FLOWS)
    parts = {
        "logins": verdicts.join(sessions, on=PAIR, how="anti"),
        "http": _web_tries(scene[WEB_ANSWERS]),
        "flows": sessions,
    }
    return pl.concat(part.select(COLUMNS).with_columns(seen_in=pl.lit(name)) for name, part in parts.items())
