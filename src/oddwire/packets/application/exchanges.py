"""Turns the parsers' messages into rows, and pairs questions with their answers."""

import numpy as np
import polars as pl

from oddwire.packets.application.messages import Messages
from oddwire.packets.arrow import addresses
from oddwire.packets.layout import NO_TIME
from oddwire.packets.memory import Records
from oddwire.records.tables import SIDES, TIME, own_strings

MOST_WAITING = 200_000  # past it, the oldest flows' questions are reported as unanswered
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port", "proto")


def take(messages: Messages) -> tuple[Records, bytes]:
    """Empty the messages, and return their records and bytes."""
    cursor = messages.cursor[0]
    taken = messages.records[: cursor["count"]].copy(), messages.content[: cursor["start"]].tobytes()
    cursor["count"] = cursor["start"] = cursor["at"] = 0
    return taken


def texts(content: bytes) -> pl.Series:
    return pl.Series("text", [content.decode(errors="backslashreplace")]).str.split("\0").explode()[:-1]


def or_null(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)


def as_rows(records: Records) -> pl.DataFrame:
    plain = ("flow_id", "time", "key", "src_port", "dst_port", "proto", "code", "outcome", "service")
    rows = pl.DataFrame({name: np.ascontiguousarray(records[name]) for name in (*plain, "from_client", "closes")})
    ends = {f"{end}_ip": addresses(records["version"], records[f"{end}_high"], records[f"{end}_low"]) for end in SIDES}
    return rows.with_columns(pl.col("time").replace(NO_TIME, None).cast(TIME), **ends)


class Exchanges:
    def __init__(self) -> None:
        self._waiting: list[pl.DataFrame] = []
        self.evicted = 0

    def pair(self, messages: pl.DataFrame, ended_flows: pl.Series) -> pl.DataFrame:
        """Return the exchanges that are over. A question that is repeated before its answer counts once."""
        rows = pl.concat([*self._waiting, messages])
        order = rows.select(pl.arg_sort_by("flow_id", "key", maintain_order=True)).to_series()
        flow_id, key, closes, from_client = map(pl.col, ("flow_id", "key", "closes", "from_client"))
        # Sorted, an exchange is a run of rows, and filling does the work of far slower window functions.
        starts = ((flow_id != flow_id.shift()) | (key != key.shift()) | closes.shift()).fill_null(True)
        rows = rows[order].with_columns(starts=starts, arrival=order)
        ends = pl.col("starts").shift(-1, fill_value=True)
        over = pl.when(ends).then(closes | flow_id.is_in(ended_flows.implode())).backward_fill()
        rows = rows.with_columns(over=over, exchange=pl.col("starts").cum_sum())
        if (excess := (~rows["over"]).sum() - MOST_WAITING) > 0:
            self.evicted += int(excess)
            last = rows.filter(~pl.col("over"))["exchange"][int(excess) - 1]
            rows = rows.with_columns(pl.col("over") | (pl.col("exchange") <= last))
        self._waiting = [own_strings(rows.filter(~pl.col("over")).select(messages.columns))]
        rows = rows.filter("over")
        outcomes = rows.lazy().group_by("exchange").agg(pl.max("outcome"))
        questions = rows.lazy().filter(from_client).group_by("exchange").agg(questions="text")
        answers = rows.lazy().filter(~from_client).select("exchange", answer="text").unique("exchange", keep="first")
        exchanges = rows.lazy().filter("starts").select("exchange", "arrival", "time", "service", "code", *ENDS)
        for part in (outcomes, questions, answers):
            exchanges = exchanges.join(part, on="exchange", how="left")
        return exchanges.sort("arrival").collect()
