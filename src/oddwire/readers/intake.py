"""What happens to every batch that is read, from a file or live: one schema, rules matched, an account kept."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from threading import Lock

import polars as pl
import polars.selectors as cs

from oddwire.readers.contract import ORIGINAL, Ledger, Reading
from oddwire.records.inspection import Inspection
from oddwire.records.masking import mask_secrets
from oddwire.records.tables import FLOW_REVISIONS, OWN_ALERTS, TABLES, Batch, joined


class Intake:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._rows: Counter[str] = Counter()
        self._lock = Lock()
        self.next_flow_id = 0

    def schema(self, table: str) -> pl.Schema:
        if table == "alerts" and self._reading.matcher:
            return OWN_ALERTS
        labelled = table == "flows" and self._reading.labels
        return pl.Schema({**TABLES[table], **({"label": pl.String()} if labelled else {})})

    def batches(self, batch: Batch, from_packets: bool = False, first_id: int = 0) -> Iterator[Batch]:
        """Yield the conformed batch, then what rules match in it. `first_id` is added to the ids that it has."""
        tables = {name: self._conform(name, rows, first_id) for name, rows in batch.items() if len(rows)}
        yield tables
        for hits in self._reading.matcher.hits(tables, from_packets) if self._reading.matcher else ():
            yield {"alerts": self._conform("alerts", hits, first_id)}

    def take(self, batches: Iterable[Batch], from_packets: bool = False, first_id: int = 0) -> Batch:
        """Give all that as one batch, for a live source's delivery."""
        parts: list[Batch] = []
        for batch in batches:
            with self._lock:
                parts += self.batches(batch, from_packets, first_id)
        return joined(parts)

    def inspection(self, files: Mapping[str, int] | None = None) -> Inspection:
        """Account for what was read so far. Another thread may ask while `take` runs."""
        ledger = Ledger()
        with self._lock:
            ledger.add(self._reading.ledger)
            rows = dict(self._rows)
            if self._reading.matcher:
                self._reading.matcher.account(ledger)
        return Inspection(
            records=ledger.records,
            bytes=ledger.bytes,
            used=ledger.records - ledger.skipped.total(),
            skipped=dict(ledger.skipped),
            flows=rows.get("flows", 0),
            first_seen=ledger.first_seen,
            last_seen=ledger.last_seen,
            blind_spots=tuple(dict.fromkeys(ledger.blind_spots)),
            tables=rows,
            files={name: count for name, count in (files or {}).items() if count},
            skipped_files=ledger.skipped_files,
            first_skipped=ledger.first_skipped,
            evicted=dict(+ledger.evicted),
            warnings=tuple(dict.fromkeys(ledger.warnings)),
        )

    def _conform(self, table: str, rows: pl.DataFrame, first_id: int) -> pl.DataFrame:
        schema = self.schema(table)
        if "flow_id" in rows:
            rows = rows.with_columns(rows["flow_id"] + first_id) if first_id else rows
        elif table == "flows":
            rows = rows.with_columns(flow_id=pl.int_range(self.next_flow_id, self.next_flow_id + len(rows)))
        if table == "flows":
            schema = pl.Schema({**FLOW_REVISIONS, **schema})
            rows = rows if "final" in rows else rows.with_columns(revision=0, final=True)
            self.next_flow_id = max(self.next_flow_id, rows.select(pl.max("flow_id")).item() + 1)
        if self._reading.lines:
            schema = pl.Schema({**schema, **dict.fromkeys(ORIGINAL, pl.String())})
        if rows.schema != schema:
            rows = rows.select(
                (pl.col(name) if name in rows else pl.repeat(None, pl.len())).cast(dtype).alias(name)
                for name, dtype in schema.items()
            )
        times = rows.select(cs.datetime())
        self._reading.ledger.saw(*(time for column in times for time in (column.min(), column.max())))  # type: ignore[arg-type]
        self._rows[table] += int(rows["final"].sum()) if table == "flows" else len(rows)
        return mask_secrets(rows) if table == "http" else rows
