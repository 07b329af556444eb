"""Turns the parsers' messages into rows, and pairs questions with their answers."""

import numpy as np
import polars as pl

from oddwire.packets.arrow import addresses
from oddwire.packets.layout import NO_TIME
from oddwire.packets.memory import Records
from oddwire.records.tables import SIDES, TIME, own_strings

MOST_WAITING = 200_000  # past it, the oldest questions are reported as unanswered
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port", "proto")


def texts(content: bytes) -> pl.Series:
    return pl.Series("text", content.decode(errors="backslashreplace").split("\0")[:-1], pl.String)


def or_null(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)


def as_rows(records: Records) -> pl.DataFrame:
    plain = ("flow_id", "time", "key", "src_port", "dst_port", "proto", "code", "outcome", "service")
    rows = pl.DataFrame({name: np.ascontiguousarray(records[name]) for name in (*plain, "from_client", "closes")})
    ends = {f"{end}_ip": addresses(records["version"], records[f"{end}_high"], records[f"{end}_low"]) for end in SIDES}
    return rows.with_columns(pl.col("time").replace(NO_TIME, None).cast(TIME), **ends)


class Exchanges:
    def __init__(self) -> None:
        self._waiting: list[pl.DataFrame] = []  # oldest first
        self.evicted = 0

    def pair(self, messages: pl.DataFrame, ended_flows: pl.Series) -> pl.DataFrame:
        """Return the exchanges that are over. A question that is repeated before its answer counts once."""
        waiting = pl.concat([messages.clear(), *self._waiting])
        if (excess := len(waiting) - MOST_WAITING) > 0:
            self.evicted += excess
            ended_flows = pl.concat([ended_flows, waiting["flow_id"].head(excess)])
        stirred = waiting["flow_id"].is_in(pl.concat([messages["flow_id"], ended_flows]).implode())
        rows = _in_runs(pl.concat([waiting.filter(stirred), messages]), ended_flows)
        self._waiting = [waiting.filter(~stirred), own_strings(rows.filter(~pl.col("over")).select(messages.columns))]
        return _one_row_each(rows.filter("over").lazy())


def _in_runs(messages: pl.DataFrame, ended_flows: pl.Series) -> pl.DataFrame:
    """Sorted, an exchange is a run of rows, and filling does the work of far slower window functions."""
    order = messages.select(pl.arg_sort_by("flow_id", "key", maintain_order=True)).to_series()
    flow_id, key, closes = map(pl.col, ("flow_id", "key", "closes"))
    starts = ((flow_id != flow_id.shift()) | (key != key.shift()) | closes.shift()).fill_null(True)
    over = pl.when(starts.shift(-1, fill_value=True)).then(closes | flow_id.is_in(ended_flows.implode()))
    return messages[order].with_columns(
        arrival=order, starts=starts, exchange=starts.cum_sum(), over=over.backward_fill()
    )


def _one_row_each(rows: pl.LazyFrame) -> pl.DataFrame:
    outcomes = rows.group_by("exchange").agg(pl.max("outcome"))
    questions = rows.filter("from_client").group_by("exchange").agg(questions="text")
    answers = rows.filter(~pl.col("from_client")).select("exchange", answer="text").unique("exchange", keep="first")
    exchanges = rows.filter("starts").select("exchange", "arrival", "time", "service", "code", *ENDS)
    for part in (outcomes, questions, answers):
        exchanges = exchanges.join(part, on="exchange", how="left")
    return exchanges.sort("arrival").collect()
