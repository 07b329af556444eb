"""Gives the services that sensors name the names that they have in flows from packets."""

import polars as pl

RENAMED = {"ssl": "tls", "krb": "kerberos", "krb5": "kerberos", "krb_tcp": "kerberos", "http2": "http"}
# Zeek lists all that it found in a connection. These ride inside another, the innermost last.
INNER = ("dce_rpc", "tls", "kerberos", "ntlm", "gssapi")
NONE = ("", "failed", "unknown", "(empty)")


def services(written: pl.Series) -> pl.Series:
    changes = {text: name for text in written.unique().drop_nulls() if (name := _outermost(text)) != text}
    return written.replace(changes) if changes else written


def _outermost(text: str) -> str | None:
    # A minus marks a protocol that the connection turned out not to follow.
    names = [RENAMED.get(name, name) for name in text.lower().split(",") if name not in NONE and name[0] != "-"]
    return min(names, key=lambda name: INNER.index(name) if name in INNER else -1, default=None)
