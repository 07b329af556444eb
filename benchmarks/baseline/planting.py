"""Plants changes on a host, and says whether a scan found them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from oddwire import Scan
from oddwire.synthetic import changes

KINDS = ("serving", "upload", "logins")
CLIENTS, SERVERS = 3, 6


@dataclass(frozen=True)
class Change:
    kind: str
    host: str
    start: datetime

    def flows(self, past: pl.DataFrame, neighbours: Sequence[str], rng: np.random.Generator) -> pl.DataFrame:
        own = past.filter(src_ip=self.host)
        if self.kind == "serving":
            clients = rng.choice(neighbours, CLIENTS, replace=False).tolist()
            return changes.serving(self.host, self.start, clients, int(rng.integers(2000, 9000)))
        if self.kind == "logins":
            strangers = sorted({*neighbours} - {*own["dst_ip"].filter(own["dst_port"].is_in([22, 445]))})
            return changes.logins(self.host, self.start, rng.permutation(strangers)[:SERVERS].tolist(), 22)
        # Ten times the busiest hour of its median day, to where it uploads most, so that the place gives nothing away.
        own = own.filter(~pl.col("dst_ip").str.starts_with("10."))
        hours = own.group_by(pl.col("start").dt.truncate("1h")).agg(pl.sum("src_bytes"))
        usual = hours.group_by(pl.col("start").dt.date()).agg(pl.max("src_bytes"))["src_bytes"].median()
        return changes.upload(self.host, self.start, own.sort("src_bytes")["dst_ip"][-1], 10 * usual)

    def is_in(self, scan: Scan) -> bool:
        during = (alert for alert in scan.alerts if alert.first_seen.timestamp() < self.start.timestamp() + 3600)
        findings = (finding for alert in during if self.start <= alert.last_seen for finding in alert.findings)
        return any(self.host in (finding.anchor, finding.source) for finding in findings)
