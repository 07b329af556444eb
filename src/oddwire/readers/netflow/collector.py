"""Takes export messages one at a time, and gives their records in bulk."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import polars as pl

from oddwire.readers.contract import Ledger
from oddwire.readers.netflow import messages
from oddwire.readers.netflow.clock import ExportClock
from oddwire.readers.netflow.decoding import DataSet, decode
from oddwire.readers.netflow.exporters import OPTION_NAMES, WHOLE_EXPORTER, Exporter
from oddwire.readers.netflow.messages import FIRST_DATA_SET, SET_HEADER, TEMPLATE_SETS, V5, V9
from oddwire.readers.netflow.store import Domain, Store
from oddwire.readers.netflow.templates import V5_LAYOUT, Layout, MalformedError, read_templates

MOST_WAITING_BYTES = 64 << 20
WAITING_OVERHEAD = 512  # bytes that Python needs to hold a set
BATCH_RECORDS = 1 << 16
BATCH_BYTES = 16 << 20
V5_INTERVAL_MASK = 0x3FFF

MALFORMED, NO_TEMPLATE, NO_DATA = "malformed_export", "template_never_seen", "templates_only"
SAMPLED = "most short connections, since an exporter samples 1 packet in {:,.0f}; its counts are scaled up"


@dataclass(slots=True)
class Message:
    exported: int  # Unix milliseconds
    exporter: Exporter
    place: tuple[str, int]  # its input's name, and its position there
    fate: str | None = NO_DATA
    """Why it has given no flow record so far."""
    size: int | None = 0
    """Its records of any kind, if all could be counted."""


class Collector:
    def __init__(self, ledger: Ledger, clock: ExportClock | None = None) -> None:
        """With a clock the messages are live: wrong times are corrected, and the ledger is kept up to date."""
        self._ledger, self._clock = ledger, clock
        self.store = Store(ledger.evicted)
        self._waiting: OrderedDict[tuple[Domain, int], list[tuple[bytes, Message]]] = OrderedDict()
        self._ready: defaultdict[Layout, list[DataSet]] = defaultdict(list)
        self._waiting_bytes = self._ready_bytes = self._ready_records = 0
        self.latest = 0
        """When the latest message was exported, in Unix seconds."""
        self._highest_rate = 1.0
        self.records = ledger if clock else Ledger()
        """The account by records, where a set that cannot be read counts as one."""
        self.fates: Counter[str | None] = Counter()
        """The account by messages: why they gave no flow record, or None."""
        self.missing = {"records": 0, "datagrams": 0}
        """By the sequence numbers of live messages."""

    def add(self, data: bytes, at: int, host: Hashable, session: Hashable, place: tuple[str, int]) -> int:
        """Take the message that starts at `at`. Return where it ends, since NetFlow v9 has no length."""
        version = messages.version_at(data, at)
        if version is None:
            self.skip_damage(place)
            return len(data)
        self.fates[NO_DATA] += 1
        header = messages.HEADERS[version]
        if version == V5:
            count, uptime, self.latest, nanoseconds, engine, sampling = header.unpack_from(data, at)
            exporter = self.store.exporter(Domain(host, session, V5, engine))
            message = Message(self.latest * 1000 + nanoseconds // 1_000_000, exporter, place)
            exporter.booted(message.exported - uptime)
            exporter.samples(WHOLE_EXPORTER, sampling & V5_INTERVAL_MASK or 1)
            self._correct(message)
            end = self._add_v5(data, at + header.size, count, message)
        else:
            size_or_uptime, self.latest, number = header.unpack_from(data, at)
            domain = Domain(host, session, version, number)
            message = Message(self.latest * 1000, self.store.exporter(domain), place)
            if version == V9:
                message.exporter.booted(message.exported - size_or_uptime)
            self._correct(message)
            end = at + (messages.LONGEST_MESSAGE if version == V9 else size_or_uptime)
            end = self._add_sets(data, at + header.size, min(end, len(data)), domain, message)
        if self._clock:
            unit, size = ("datagrams", 1) if version == V9 else ("records", message.size)
            self.missing[unit] += message.exporter.sequence.missed(messages.sequence_number(data, at, version), size)
        return end

    @property
    def is_full(self) -> bool:
        return self._ready_records >= BATCH_RECORDS or self._ready_bytes >= BATCH_BYTES

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def take(self) -> Iterator[pl.DataFrame]:
        """Decode the records that have their templates."""
        if not self._ready:
            return
        rows = decode(self._ready)
        self._ready.clear()
        self._ready_records = self._ready_bytes = 0
        if rows["fault"].count():
            for fault, count in rows["fault"].drop_nulls().value_counts().sort("fault").iter_rows():
                self.records.skip(fault, count)
            rows = rows.filter(pl.col("fault").is_null())
        if (rate := rows.select(pl.max("rate")).item() or 1) > self._highest_rate:
            others = [spot for spot in self._ledger.blind_spots if spot != SAMPLED.format(self._highest_rate)]
            self._ledger.blind_spots, self._highest_rate = [*others, SAMPLED.format(rate)], rate
        yield rows

    def finish(self) -> Iterator[pl.DataFrame]:
        self.stop_waiting()
        yield from self.take()

    def skip_damage(self, place: tuple[str, int]) -> None:
        """Count bytes that are no message."""
        self.fates[NO_DATA] += 1
        self._skip(Message(0, Exporter(), place), MALFORMED)

    def stop_waiting(self) -> None:
        while self._waiting:
            self._give_up(next(iter(self._waiting)))

    def _correct(self, message: Message) -> None:
        if self._clock:
            exporter = message.exporter
            exporter.correction = self._clock.correction(self.latest, exporter.correction)
            if exporter.correction and not self._ledger.warnings:
                self._ledger.warnings.append(f"the clock of {message.place[0]} is wrong, so its flows' times are moved")

    def _add_v5(self, data: bytes, at: int, count: int, message: Message) -> int:
        whole = min(count, (len(data) - at) // V5_LAYOUT.size)
        if whole < count:
            self._skip(message, MALFORMED)
        self._add_data(data[at : at + whole * V5_LAYOUT.size], V5_LAYOUT, 0, message)
        return min(at + count * V5_LAYOUT.size, len(data))

    def _add_sets(self, data: bytes, at: int, end: int, domain: Domain, message: Message) -> int:
        while at + SET_HEADER.size <= end:
            set_id, size = SET_HEADER.unpack_from(data, at)
            if set_id == size == 0 or (domain.version == V9 and messages.is_past_v9(set_id, data, at)):
                return at
            layout = message.exporter.layout(set_id)
            is_junk = not layout and domain.version == V9 and messages.hides_v9(data, at, size, self.latest)
            if size < SET_HEADER.size or at + size > end or is_junk:
                self._skip(message, MALFORMED)
                return at if domain.version == V9 else end
            body, at = data[at + SET_HEADER.size : at + size], at + size
            if layout:
                self._add_data(body, layout, set_id, message)
            elif set_id >= FIRST_DATA_SET:
                self._wait((domain, set_id), body, message)
            elif set_id in TEMPLATE_SETS[domain.version]:
                self._add_templates(body, set_id, domain, message)
        return at if domain.version == V9 else max(at, end)

    def _add_data(self, body: bytes, layout: Layout, template_id: int, message: Message) -> None:
        records, count, is_whole = layout.cut(body)
        if not is_whole:
            self._skip(message, MALFORMED)
        if message.size is not None:
            message.size = message.size + count if is_whole else None
        if not count:
            return
        if layout.why_no_flows:
            self._skip(message, layout.why_no_flows, count)
            if layout.is_options and layout.names & OPTION_NAMES:
                message.exporter.learn(layout.columns(records), count)
            return
        facts, correction = message.exporter.facts, message.exporter.correction
        self._ready[layout].append(DataSet(records, count, message.exported, facts, template_id, correction))
        self._ready_records += count
        self._ready_bytes += len(records)
        self.records.records += count
        if message.fate:
            self._settle(message, None)

    def _add_templates(self, body: bytes, set_id: int, domain: Domain, message: Message) -> None:
        try:
            for template_id, layout in read_templates(body, domain.version, set_id):
                self.store.define(domain, template_id, layout)
                if layout:
                    for data, its_message in self._pop_waiting((domain, template_id)):
                        self._add_data(data, layout, template_id, its_message)
        except MalformedError:
            self._skip(message, MALFORMED)

    def _wait(self, key: tuple[Domain, int], body: bytes, message: Message) -> None:
        message.size = None
        self._waiting.setdefault(key, []).append((body, message))
        self._waiting_bytes += len(body) + WAITING_OVERHEAD
        while self._waiting_bytes > MOST_WAITING_BYTES:
            self._ledger.evicted["data sets waiting for a template"] += self._give_up(next(iter(self._waiting)))

    def _pop_waiting(self, key: tuple[Domain, int]) -> list[tuple[bytes, Message]]:
        waiting = self._waiting.pop(key, [])
        self._waiting_bytes -= sum(len(body) + WAITING_OVERHEAD for body, _ in waiting)
        return waiting

    def _give_up(self, key: tuple[Domain, int]) -> int:
        """Borrow a template if the data fits it. Return how many sets are lost."""
        lender, lost = self.store.lender(*key), 0
        layout = lender.layout(key[1]) if lender else None
        for body, message in self._pop_waiting(key):
            if lender and layout and all(layout.cut(body)[1:]):
                message.exporter.inherit(lender.facts)
                self._add_data(body, layout, key[1], message)
            else:
                self._skip(message, NO_TEMPLATE)
                lost += 1
        return lost

    def _skip(self, message: Message, reason: str, count: int = 1) -> None:
        self.records.records += count
        is_loss = reason in (MALFORMED, NO_TEMPLATE) and reason not in self.records.first_skipped
        self.records.skip(reason, count, "{}:byte {}".format(*message.place) if is_loss else None)
        if message.fate:
            self._settle(message, reason)

    def _settle(self, message: Message, fate: str | None) -> None:
        self.fates[message.fate] -= 1
        self.fates[fate] += 1
        message.fate = fate
