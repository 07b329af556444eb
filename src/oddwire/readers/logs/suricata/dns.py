"""EVE's DNS events, joined into one row for each query.

Version 1 logs each record of a response apart, version 2 each message, and version 3 lists a message's questions.
"""

from datetime import timedelta

import polars as pl

from oddwire.readers.logs.suricata.events import ENDS, TEXT, TEXTS, Event, texts, turn_round
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock

LONGEST_WAIT = timedelta(seconds=30)  # for an answer; resolvers give up sooner
EXCHANGE = ("exchange",)
GROUPED_TYPES = ("CNAME", "A", "AAAA", "PTR", "MX", "NS", "TXT")


def _messages(rows: Rows, clock: Clock) -> pl.DataFrame:
    dns, source, target = pl.col("dns").struct, pl.col("src_port"), pl.col("dst_port")
    question, is_query = dns["queries"].list.first().struct, dns["type"].is_in(["query", "request"]).fill_null(False)
    listed = dns["answers"].list.eval(pl.element().struct["rdata"])
    grouped = pl.concat_list(dns["grouped"].struct[name].fill_null([]) for name in GROUPED_TYPES)
    answers = pl.coalesce(listed, pl.concat_list(grouped, dns["rdata"])).list.drop_nulls()
    # Versions differ in which end of an answer they call the source.
    messages = turn_round(
        rows.frame, ~is_query & (source != target) & ((source == 53) | ((source < target) & (target != 53)))
    )
    hosts = (pl.min_horizontal("src_ip", "dst_ip").alias("low"), pl.max_horizontal("src_ip", "dst_ip").alias("high"))
    return messages.select(
        *("time", *ENDS, "proto"),
        exchange=pl.struct(*hosts, source + target, "flow_id", dns["id"]).hash(),
        is_query=is_query,
        query=pl.coalesce(dns["rrname"], question["rrname"]),
        qtype=pl.coalesce(dns["rrtype"], question["rrtype"]),
        rcode=pl.when(~is_query).then(dns["rcode"]),
        answers=pl.when(~is_query).then(answers),
    )


def queries(messages: pl.DataFrame) -> pl.DataFrame:
    """Give a query the response that follows it. A response that follows none, or another response, stands alone."""
    is_query, time = pl.col("is_query"), pl.col("time")
    same_exchange = pl.col("exchange") == pl.col("exchange").shift()
    goes_on = same_exchange & ~is_query & (is_query.shift() | (time == time.shift()))
    answers = pl.col("answers")
    return (
        messages.sort("exchange", maintain_order=True)
        .group_by((~goes_on.fill_null(False)).cum_sum().alias("row"), maintain_order=True)
        .agg(pl.first("time", *ENDS, "proto", "query", "qtype"), pl.last("rcode"), answers.explode().drop_nulls())
        .with_columns(pl.when(answers.list.len() > 0).then(answers))
        .sort("time", maintain_order=True)
    )


_MESSAGE = texts(
    *("type", "id", "rrname", "rrtype", "rcode", "rdata"),
    queries=pl.List(texts("rrname", "rrtype")),
    answers=pl.List(texts("rdata")),
    grouped=texts(**dict.fromkeys(GROUPED_TYPES, TEXTS)),
)
DNS = Event("dns", {"dns": _MESSAGE, "flow_id": TEXT}, _messages)
