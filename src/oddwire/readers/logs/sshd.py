"""Reads the logins of OpenSSH's server from a system log, each attempt once."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

import polars as pl

from oddwire.readers.contract import Format, Ledger, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.logs.settling import Settling
from oddwire.readers.text.lines import chunks, mostly
from oddwire.readers.text.rows import MALFORMED, TEXT, Rows, not_needed
from oddwire.readers.text.times import Clock
from oddwire.records.protocols import TCP
from oddwire.records.tables import Batch

SYSLOG = (
    r"^\s*(?:<[0-9]+>(?:1 )?)?(?<time>[A-Z][a-z]{2} +[0-9]{1,2} [0-9:.]{8,}|[0-9-]{10}T[0-9:.]{8,}(?:Z|[+-][0-9:]+)?)"
    r"\s+(?<machine>[\w.:-]+)\s+(?:[a-z0-9]+\.[a-z]+ )?"
)
PROGRAM = SYSLOG + r"(?:[^\s:]+(?::| \S+ \S+ [-\[])|last message)"
SSHD = (
    SYSLOG + r"sshd(?:-session|-auth)?(?<old_pam>\(pam_unix\))?(?:\[(?<pid>[0-9]+)\]:|:| (?<id>[0-9]+) - -) +"
    r"(?:message repeated (?<repeats>[0-9]{1,6}) times: \[ (?<repeated>.*?) ?\]|(?<message>.*?))\s*$"
)

# A client chooses its user name, so the address is the last one on the line.
_USER = r"(?<invalid>(?:invalid|illegal) user )?(?<user>.*)"
_FROM = r"(?<src_ip>\S+) port (?<src_port>[0-9]+)"
VERDICT, OLD_PAM, GAVE_UP = range(3)
# Of a connection's lines, only those of the lowest rank count: the others tell of the same attempts.
MESSAGES = (
    (VERDICT, True, rf"^Accepted \S+ for (?<user>.+?) from {_FROM}"),
    (VERDICT, False, rf"^Failed (?:password|keyboard-interactive(?:/bsdauth)?) for {_USER} from {_FROM}(?: ssh2)?$"),
    (VERDICT, False, rf"^error: PAM: [A-Za-z ]+? for {_USER} from (?<src_ip>\S+)$"),
    (OLD_PAM, True, r"^session opened for user (?<user>\S+)"),
    (
        OLD_PAM,
        False,
        r"^(?:(?<more>[0-9]{1,6}) more )?authentication failures?; .*?rhost=(?<src_ip>\S+)?(?: +user=(?<user>\S+))?$",
    ),
    (
        GAVE_UP,
        False,
        r"^(?<invalid>Invalid|Illegal) user (?<user>.*) from (?<src_ip>\S+)(?: port (?<src_port>[0-9]+))?$",
    ),
    (
        GAVE_UP,
        False,
        r"^(?:Connection (?:closed|reset) by|Disconnected from|Disconnecting) "
        r"(?:authenticating|(?<invalid>invalid)) user "
        rf"(?<user>.*) {_FROM}(?:: Too many authentication failures)? \[preauth\]$",
    ),
)
BLANK = r"^\s*$|^-- .* --\s*$"  # journalctl marks each boot so
UNKNOWN_USER = "***"
GROUPS = ("invalid", "user", "src_ip", "src_port", "more")
CONNECTION = ("machine", "pid")
LONGEST_LOGIN = timedelta(minutes=10)  # sshd allows two by default; later, the process id is another connection's


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    ledger = reading.ledger
    for source in inputs:
        clock, lines = Clock(source, reading.log_settings), 0
        settling = Settling(CONNECTION, LONGEST_LOGIN, reading.carry)
        for chunk in chunks(source, reading):
            rows = Rows.of_lines(chunk, ledger, blank=BLANK)
            rows.reject(~pl.col(TEXT).str.contains(SYSLOG), MALFORMED)
            rows.ignore(~pl.col(TEXT).str.contains(SSHD), "not_from_sshd")
            lines += len(rows.frame)
            if "logins" in reading.tables:
                yield _logins(settling.add(_attempts(rows, clock)), ledger)
            else:
                rows.ignore_all(not_needed("logins"))
        yield from (_logins(rest, Ledger() if reading.carry else ledger) for rest in settling.rest())
        if not (lines or reading.carry):
            ledger.skipped_files[source.name] = "is a system log with no lines from sshd"


def _attempts(rows: Rows, clock: Clock) -> pl.DataFrame:
    rows.extract(SSHD)
    rows.add(message=pl.coalesce("repeated", "message"), pid=pl.coalesce("pid", "id"))
    message, is_old_pam = pl.col("message"), pl.col("old_pam").is_not_null()
    found = (
        pl.when(message.str.contains(pattern), is_old_pam == (rank == OLD_PAM)).then(
            pl.struct(*(_group(message, pattern, name) for name in GROUPS), rank=pl.lit(rank), success=pl.lit(success))
        )
        for rank, success, pattern in MESSAGES
    )
    rows.add(pl.coalesce(found).struct.unnest())
    rows.ignore(pl.col("rank").is_null(), "no_login")
    rows.times(clock, "time")
    rows.hosts("src_ip")
    rows.ports("src_port")
    attempts = pl.col("repeats").cast(pl.Int64).fill_null(1) * pl.col("more").cast(pl.Int64).fill_null(1)
    return rows.frame.select(
        *CONNECTION,
        *("time", "src_ip", "src_port", "rank", "success"),
        # People type their password at the prompt for a name, so a name that the host lacks is never kept.
        user=pl.when(pl.col("invalid").is_null()).then("user").otherwise(pl.lit(UNKNOWN_USER)),
        attempts=attempts.clip(1, 1_000_000),
    )


def _group(message: pl.Expr, pattern: str, name: str) -> pl.Expr:
    has_group = f"(?<{name}>" in pattern
    return (message.str.extract_groups(pattern).struct[name] if has_group else pl.lit(None, pl.String)).alias(name)


def _logins(attempts: pl.DataFrame, ledger: Ledger) -> Batch:
    rank, time = pl.col("rank"), pl.col("time")
    begins = (time.diff().abs() > LONGEST_LOGIN).fill_null(True).cum_sum().over(CONNECTION)
    connection = (*CONNECTION, "begun", pl.when(pl.col("pid").is_null()).then("src_ip").alias("peer"))
    counts = (rank == rank.min()) & ((rank != GAVE_UP) | rank.is_first_distinct())
    logins = attempts.with_columns(begun=begins).filter(counts.over(connection))
    ledger.skip("login_already_counted", len(attempts) - len(logins))
    return {"logins": logins.with_columns(service=pl.lit("ssh"), proto=TCP)}


FORMATS = (Format("system log", partial(mostly, PROGRAM), _read, has_header=False),)
