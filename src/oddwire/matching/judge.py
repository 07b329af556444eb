"""Turns a batch of events into rows of the alerts table."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from oddwire.matching.classes import PRIORITIES, UNRANKED
from oddwire.matching.derived import derive
from oddwire.matching.kernels.callbacks import Callback
from oddwire.matching.kernels.layout import BATCH_EVENTS, new_events
from oddwire.matching.kernels.matching import MATCH, match
from oddwire.matching.kernels.verdicts import decide, new_memory
from oddwire.matching.keywords import ICMPS
from oddwire.matching.patterns import Patterns
from oddwire.matching.placing import Placed
from oddwire.matching.prefilter import Prefilter
from oddwire.matching.program import Packed
from oddwire.packets import arrow
from oddwire.packets.layout import NO_TIME
from oddwire.packets.memory import Records
from oddwire.readers.contract import Ledger
from oddwire.records.protocols import IPV4_MAPPED
from oddwire.records.tables import TIME
from oddwire.records.wording import counted

LABELS = {
    "signature_id": pl.Int64,
    "signature": pl.String,
    "category": pl.String,
    "priority": pl.Int32,
    "technique": pl.String,
}


class Judge:
    """Fill `events`, then ask for the `hits`."""

    def __init__(self, rules: Sequence[Placed]) -> None:
        self._packed, self._prefilter, self._memory = Packed(rules), Prefilter(rules), new_memory()
        self.events = new_events(self._prefilter.wanted, self._prefilter.wanted_kinds)
        self._derive = Callback(partial(derive, self.events.content))
        self._search = Callback(Patterns(self._packed.patterns, self.events.content).search)
        self.events.cursor["derive"] = self._derive.address
        self._packed.program.steps.work["search"] = self._search.address
        self._matches = np.empty(BATCH_EVENTS, MATCH)
        self._any_passes = bool(self._packed.program.rules["passes"].any())
        labels = [
            (
                rule.sid,
                rule.message,
                rule.category,
                rule.priority or PRIORITIES.get(rule.category or "", UNRANKED),
                rule.technique,
            )
            for rule, *_ in rules
        ]
        self._labels = pl.DataFrame(labels, LABELS, orient="row")

    def account(self, ledger: Ledger) -> None:
        ledger.evicted["flowbits and thresholds"] += int(self._memory.evicted[0])
        ledger.evicted["messages for rules"] += int(self.events.cursor["dropped"][0])
        if count := int(self._packed.program.steps.work["gave_up"][0]):
            ledger.blind_spots.append(f"the outcome of {counted(count, 'trial')} of a rule that backtracked too long")

    def hits(self) -> pl.DataFrame | None:
        """Empty the batch of events."""
        matches = self._match(self._prefilter.candidates(self.events))
        matches = matches[np.lexsort((matches["event"], matches["order"]))]
        decide(
            self._packed.program.rules, self._packed.bits, self._memory, self.events.events, matches, self._any_passes
        )
        self.events.cursor[["events", "spans", "at", "moment"]] = 0
        self._derive.check()
        self._search.check()
        matches = matches[matches["worlds"] > 0]
        return self._rows(matches) if len(matches) else None

    def _match(self, candidates: Records) -> Records:
        program, groups = self._packed.program, self._prefilter
        count = match(program, self.events, candidates, groups.starts, groups.members, self._matches)
        if count <= len(self._matches):
            return self._matches[:count]
        self._matches = np.empty(2 * count, MATCH)
        return self._match(candidates)

    def _rows(self, matches: Records) -> pl.DataFrame:
        """As in every table, `src` is the side that opened the connection."""
        events, columns = self.events.events[matches["event"]], {}
        for end, other in (("src", "dst"), ("dst", "src")):
            high, low, port = (
                np.where(events["to_server"], events[f"{end}_{part}"], events[f"{other}_{part}"])
                for part in ("high", "low", "port")
            )
            versions = np.where((high == 0) & (low >> 32 == IPV4_MAPPED >> 32), 4, 6)
            columns[f"{end}_ip"] = arrow.addresses(versions, high, low).replace("::", None)
            columns[f"{end}_port"] = arrow.numbers(
                port.astype(np.int32), (port > 0) | np.isin(events["summary"] & 0xFF, ICMPS)
            )
        time = arrow.numbers(events["time"], events["time"] != NO_TIME).cast(TIME)
        rows = pl.DataFrame(
            {"time": time, **columns, "proto": events["summary"] & 0xFF, "worlds": matches["worlds"].copy()}
        )
        return rows.hstack(self._labels[matches["rule"].copy()])
