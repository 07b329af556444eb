"""Reads the access logs of Apache, nginx and Squid into the http table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.text.delimited import plain_name
from oddwire.readers.text.jsonlines import first_objects, json_chunks, read_objects
from oddwire.readers.text.lines import chunks, mostly
from oddwire.readers.text.rows import LINE, Rows, not_needed
from oddwire.readers.text.times import Clock
from oddwire.readers.text.values import unescaped
from oddwire.records.protocols import TCP
from oddwire.records.tables import Batch

_QUOTED = r'(?:[^"\\]|\\.)*'
# The common log format, perhaps with a virtual host before it, and a referrer, an agent and more after it.
COMMON = (
    r"^\s*(?:(?:(?<host>[^\s,]+) +)?(?<src_ip>[^\s,-][^\s,]*)|-)(?:, ?[^\s,]+)* +[^\s,]+ +.+? \[(?<time>[^\[\]]+)\] +"
    rf'"(?<request>{_QUOTED})" +(?<status>[0-9]{{3}}|-) +(?<response_bytes>[0-9]+|-)'
    rf'(?: +"(?<referrer>{_QUOTED})"(?: +"(?<user_agent>{_QUOTED})"(?:\s.*)?)?)?(?:\s+[^"\s].*|\s*)$'
)
SQUID = (
    r"^\s*(?<time>[0-9]+\.[0-9]{3}) +-?[0-9]+ +(?<src_ip>\S+) +[A-Z_]+/(?<status>[0-9]+) +(?<response_bytes>[0-9]+)"
    r" +(?<method>\S+) +(?<uri>.+?) +\S+ +(?<route>[A-Z_]+)/(?<peer>\S+) +(?<content_type>\S+)"
)
REQUEST = r"^(?<method>[A-Za-z_-]+) (?<uri>.+?)(?: HTTP/(?<version>[0-9.]+))?$"
PROXIED = r"^(?:[A-Za-z][\w+.-]*://(?:[^/?#]*@)?(?<host>[^/?#]*)(?<path>.*))$"
STRAY_SECRET = r"(?i)^(PASS |AUTH |(?:proxy-)?authorization: ?|cookie: ?).*"  # a confused client's first line
PORT = r"^(?:[^:]*|\[.*\]):([0-9]{1,5})$"

# nginx's variables, then what people call them, in plain names.
JSON_KEYS = {
    "time": ("timeiso8601", "timelocal", "msec", "timestamp", "time", "date", "datetime", "ts"),
    "src_ip": ("remoteaddr", "remoteip", "clientip", "clientaddr", "ip", "client"),
    "src_port": ("remoteport",),
    "dst_ip": ("serveraddr",),
    "dst_port": ("serverport",),
    "request": ("request",),
    "method": ("requestmethod", "method", "httpmethod"),
    "uri": ("requesturi", "uri", "path", "url"),
    "query": ("args", "querystring", "requestquery"),
    "version": ("serverprotocol", "protocol"),
    "host": ("httphost", "host", "vhost", "servername"),
    "status": ("status", "statuscode", "responsestatus", "responsecode", "response"),
    "response_bytes": ("bodybytessent", "bytessent", "length", "bytes", "size"),
    "referrer": ("httpreferer", "httpreferrer", "referer", "referrer"),
    "user_agent": ("httpuseragent", "useragent", "agent"),
    "content_type": ("senthttpcontenttype",),
}
COLUMNS = (*JSON_KEYS, "route", "peer")


def _json_keys(head: bytes) -> dict[str, str]:
    """Find the key of each column, if the objects are requests."""
    written = {plain_name(key): key for found in first_objects(head) for key in found}
    keys = {column: written[name] for column, names in JSON_KEYS.items() for name in names[::-1] if name in written}
    return keys if keys.keys() >= {"time", "src_ip", "status"} and keys.keys() & {"request", "uri"} else {}


def _json_rows(source: Input, reading: Reading) -> Iterator[Rows]:
    keys = _json_keys(head_of(source))
    for chunk in json_chunks(source, reading):
        rows = read_objects(chunk, reading.ledger, dict.fromkeys(keys.values(), pl.String))
        yield rows.part(rows.frame.select(LINE, **keys))


def _text_rows(pattern: str, source: Input, reading: Reading) -> Iterator[Rows]:
    for chunk in chunks(source, reading):
        rows = Rows.of_lines(chunk, reading.ledger)
        if "http" in reading.tables:
            rows.extract(pattern)
            if pattern == COMMON:  # where "-" stands for an empty body
                texts = unescaped(pl.col("request", "referrer", "user_agent"))
                rows.add(texts, pl.col("response_bytes").replace("-", "0"))
        yield rows


def _read(
    rows_of: Callable[[Input, Reading], Iterator[Rows]], inputs: Sequence[Input], reading: Reading
) -> Iterator[Batch]:
    for source in inputs:
        clock = Clock(source, reading.log_settings)
        for rows in rows_of(source, reading):
            if "http" in reading.tables:
                if reading.lines:
                    rows.keep_lines()
                yield {"http": _requests(rows, clock)}
            else:
                rows.ignore_all(not_needed("http"))


def _requests(rows: Rows, clock: Clock) -> pl.DataFrame:
    rows.add(*(pl.lit(None, pl.String).alias(name) for name in COLUMNS if name not in rows.frame))
    rows.add(pl.when(~pl.col(COLUMNS).is_in(["", "-"])).then(pl.col(COLUMNS)))
    _split_request(rows)
    _split_target(rows)
    rows.times(clock, "time")
    rows.split_port("src")
    rows.hosts("src_ip", "dst_ip")
    rows.ports("src_port", "dst_port", "status")
    rows.counts("response_bytes")
    return rows.frame.with_columns(pl.when(pl.col("status") > 0).then("status"), proto=TCP)


def _split_request(rows: Rows) -> None:
    """A request line that is not HTTP stays whole, as the URI: probes are what it is read for."""
    rows.add(pl.col("request").str.replace(STRAY_SECRET, "${1}***"))
    rows.add(parts=pl.col("request").str.extract_groups(REQUEST))
    part, uri = pl.col("parts").struct, pl.col("uri")
    with_query = pl.concat_str(uri, pl.when(~uri.str.contains("?", literal=True)).then("query"), separator="?")
    rows.add(
        method=pl.coalesce(part["method"], "method"),
        uri=pl.coalesce(part["uri"], with_query, uri, "request"),
        version=pl.coalesce(part["version"], pl.col("version").str.strip_prefix("HTTP/")),
    )


def _split_target(rows: Rows) -> None:
    """Take the host and the port from a proxy's URL, or from a virtual host."""
    rows.add(parts=pl.col("uri").str.extract_groups(PROXIED))
    part, host = pl.col("parts").struct, pl.col("host")
    tunnelled = pl.when(pl.col("method") == "CONNECT").then(pl.col("uri").str.replace(r"^.*@", ""))
    is_proxy = pl.col("route").is_not_null()
    rows.add(
        host=pl.coalesce(host, part["host"], tunnelled),
        uri=pl.coalesce(pl.when(is_proxy).then(part["path"].replace("", "/")), tunnelled, "uri"),
        dst_ip=pl.when(pl.col("route").str.contains("DIRECT$|ORIGINAL_DST$")).then("peer").otherwise("dst_ip"),
    )
    port = host.str.extract(PORT)
    rows.add(
        host=pl.when(port.is_null()).then(host).otherwise(host.str.replace(r":[0-9]+$", "")),
        dst_port=pl.coalesce("dst_port", pl.when(port.cast(pl.Int32) <= 65535).then(port)),
    )


def _text_format(name: str, pattern: str) -> Format:
    read = partial(_read, partial(_text_rows, pattern))
    return Format(name, partial(mostly, pattern), read, has_header=False, stand_alone=lambda inputs: True)


FORMATS = (
    _text_format("web access log", COMMON),
    _text_format("Squid access log", SQUID),
    Format(
        "JSON access log",
        lambda head: bool(_json_keys(head)),
        partial(_read, _json_rows),
        stand_alone=lambda inputs: True,
    ),
)
