"""Turns the parsers' messages into rows, and pairs questions with their answers."""

import numpy as np
import polars as pl

from oddwire.packets.application.messages import Messages
from oddwire.packets.arrow import addresses
from oddwire.packets.layout import NO_TIME
from oddwire.packets.memory import Records
from oddwire.records.tables import SIDES, TIME, own_strings

MOST_WAITING = 200_000  # past it, the oldest questions are reported as unanswered
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port", "proto")
EXCHANGE = ("flow_id", "key", "turn")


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
        closes, from_client = pl.col("closes"), pl.col("from_client")
        rows = pl.concat([*self._waiting, messages])
        rows = rows.with_columns(turn=(closes.cum_sum() - closes).over("flow_id", "key"))
        rows = rows.with_columns(over=closes.any().over(EXCHANGE) | pl.col("flow_id").is_in(ended_flows.implode()))
        if (excess := (~rows["over"]).sum() - MOST_WAITING) > 0:
            self.evicted += int(excess)
            rows = rows.with_columns(
                over=(pl.col("over") | ((~pl.col("over")).cum_sum() <= excess)).any().over(EXCHANGE)
            )
        self._waiting = [own_strings(rows.filter(~pl.col("over")).drop("turn", "over"))]
        rows = rows.filter("over").with_columns(
            question=pl.when(from_client).then("text"), answer=pl.when(~from_client).then("text")
        )
        return rows.group_by(EXCHANGE, maintain_order=True).agg(
            pl.first("time", "service", "code", *ENDS),
            pl.max("outcome"),
            pl.col("question").drop_nulls().alias("questions"),
            pl.col("answer").drop_nulls().first(),
        )
