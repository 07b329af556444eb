"""Looks the tables' addresses, names and fingerprints up in lists of indicators."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import polars as pl

from oddwire.errors import OddwireError
from oddwire.matching.lists import ENTRY, IS_USABLE, column_of, covers_local_block, entries
from oddwire.readers.contract import Ledger
from oddwire.records.networks import as_numbers
from oddwire.records.tables import Batch
from oddwire.records.wording import counted, listed

CONTACT, BACKSCATTER = 1, 3  # priorities
LABELS = pl.col("labels")
NAMES = {"dns": ("query",), "http": ("host",), "tls": ("server_name", "ja4")}
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port", "proto")


class Indicators:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._warnings: list[str] = []
        rows = pl.concat(self._usable(name, text) for name, text in texts.items())
        if rows.is_empty():
            names = listed([*texts], len(texts))
            raise OddwireError(
                f"found no address, network, domain or JA4 to look for in {names}; write one on each line"
            )
        self._names = rows.filter("is_name").select(ENTRY, "list", key=ENTRY.hash()).sort("key", maintain_order=True)
        self._depths = (self._names["entry"].str.count_matches(".", literal=True) + 1).unique().sort(descending=True)
        ranges = rows.filter(~pl.col("is_name")).sort("first", maintain_order=True)
        # Without the ranges that lie within others, the last to start before an address is the one that may hold it.
        self._ranges = ranges.filter((pl.col("last") > pl.col("last").cum_max().shift()).fill_null(True)).rechunk()

    def _usable(self, name: str, text: str) -> pl.DataFrame:
        rows = entries(text, column_of(text) or 0)
        usable = rows.filter(IS_USABLE, ~covers_local_block())
        if rows.is_empty():
            self._warnings.append(f"{name} holds no indicators")
        flaws = {
            "no address, network, domain or JA4": ~IS_USABLE,
            "a whole private or multicast block": covers_local_block(),
        }
        for reason, is_flawed in flaws.items():
            if len(lines := rows.filter(is_flawed)["line"]):
                where = f"{name}:{lines.min()!s}"
                self._warnings.append(f"skipped {counted(len(lines), 'indicator')} ({reason}), the first at {where}")
        return usable.with_columns(list=pl.lit(Path(name).name))

    def account(self, ledger: Ledger) -> None:
        ledger.warnings += self._warnings

    def hits(self, batch: Batch) -> Iterator[pl.DataFrame]:
        if "flows" in batch and len(self._ranges):
            flows = batch["flows"].select(*ENDS, "final", time="start", priority=_priority()).filter("final")
            yield from (self._hits(flows, end, self._addresses) for end in ("src_ip", "dst_ip"))
        if "http" in batch and len(self._ranges):  # a web server's log has no flows
            requests = batch["http"].filter(pl.col("src_port").is_null()).with_columns(priority=CONTACT)
            yield self._hits(requests, "src_ip", self._addresses)
        for table in NAMES.keys() & batch.keys() if len(self._names) else ():
            rows = batch[table].with_columns(priority=CONTACT)
            yield from (self._hits(rows, column, self._domains) for column in NAMES[table])

    def _hits(self, rows: pl.DataFrame, column: str, look_up: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
        found = look_up(rows[column].drop_nulls().unique().rename("value"))
        rows = rows.select("time", *ENDS, "priority", value=column).join(found, on="value", maintain_order="left")
        return rows.select("time", *ENDS, "priority", indicator=ENTRY, category="list")

    def _addresses(self, values: pl.Series) -> pl.DataFrame:
        number = as_numbers(values)
        places = self._ranges["first"].search_sorted(number, side="right").clip(1) - 1
        nearest = self._ranges[places].with_columns(values, number=number)
        return nearest.filter(pl.col("number").is_between("first", "last")).select("value", ENTRY, "list")

    def _domains(self, values: pl.Series) -> pl.DataFrame:
        """Try each name's parents too. The closest that is listed counts."""
        labels = values.str.to_lowercase().str.replace(r"\.?(?::\d+)?$", "").str.split(".")
        rows = values.to_frame().with_columns(labels=labels)
        rows = pl.concat(
            rows.filter(LABELS.list.len() >= depth).select("value", name=LABELS.list.tail(depth).list.join("."))
            for depth in self._depths
        )
        places = self._names["key"].search_sorted(rows["name"].hash()).clip(upper_bound=len(self._names) - 1)
        found = rows.hstack(self._names[places]).filter(pl.col("name") == ENTRY)
        return found.select("value", ENTRY, "list").unique("value", keep="first")


def _priority() -> pl.Expr:
    """A flow whose opener sent nothing but resets is a stranger's answer to a forged packet."""
    return pl.when(pl.col("src_packets") <= pl.col("src_rst").fill_null(0)).then(BACKSCATTER).otherwise(CONTACT)
