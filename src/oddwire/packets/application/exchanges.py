"""Pairs questions with their answers."""

import secrets
from copy import copy
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.packets.application.fields import ABSENT, Fields, fields_of, gather
from oddwire.packets.application.messages import MESSAGE, Taken, joined
from oddwire.packets.compiler import kernel
from oddwire.packets.memory import Bytes, Records, fold_multiply, record_type

MOST_WAITING = 200_000  # past it, the oldest questions are reported as unanswered

# For each message, the `first` of its exchange. The other fields count only at that one.
LINK = record_type(first="i4", question="i4", answer="i4", closed="i4")


class Exchanges(NamedTuple):
    """Those that start at `rows` of the messages."""

    records: Records
    content: Bytes
    links: Records
    rows: Records

    def firsts(self) -> Records:
        return self.records.take(self.rows)

    def fields(self, role: str) -> Fields:
        """Read each one's first "question" or "answer"."""
        return fields_of(self.records, self.links[role][self.rows], self.content)


@kernel
def _link(records: Records, links: Records, latest: Records, seed: int, other_seed: int) -> None:
    """`latest` is a hash table of each key's latest exchange. Its first message gets the highest outcome."""
    for row in range(len(records)):
        message, link = records[row], links[row]
        place = fold_multiply(message.flow_id ^ seed, message.key ^ other_seed) >> 8 & (len(latest) - 1)
        while latest[place] != ABSENT:
            other = records[latest[place]]
            if (other.flow_id == message.flow_id) & (other.key == message.key) & (other.service == message.service):
                break
            place = (place + 1) & (len(latest) - 1)
        if latest[place] == ABSENT or links[latest[place]].closed:
            latest[place], link.question, link.answer = row, ABSENT, ABSENT
        link.first = latest[place]
        exchange, first = links[link.first], records[link.first]
        exchange.closed, first.outcome = message.closes, max(first.outcome, message.outcome)
        if message.from_client and exchange.question == ABSENT:
            exchange.question = row
        elif not message.from_client and exchange.answer == ABSENT:
            exchange.answer = row


class Pairing:
    def __init__(self) -> None:
        self._waiting: Taken = np.empty(0, MESSAGE), np.empty(0, np.uint8)  # oldest first
        self._seeds = secrets.randbits(63), secrets.randbits(63)
        self.evicted = 0

    def peek(self, flows: pl.Series) -> Exchanges:
        """Return the exchanges that would be over if these flows ended."""
        records, content = self._waiting
        return copy(self).pair((records[:0], content[:0]), flows)

    def pair(self, messages: Taken, ended_flows: pl.Series) -> Exchanges:
        """Return the exchanges that are over. A question that is repeated before its answer counts once."""
        excess = max(len(self._waiting[0]) - MOST_WAITING, 0)
        self.evicted += excess
        records, content = joined(self._waiting, messages)
        links = np.zeros(len(records), LINK)
        _link(records, links, np.full(2 << len(records).bit_length(), ABSENT, np.int32), *self._seeds)

        flow_ids, waits = records["flow_id"], links["closed"][links["first"]] == 0
        ended = pl.concat([ended_flows, pl.Series(flow_ids[:excess].copy())])
        waits[waits] = ~pl.Series(flow_ids[waits]).is_in(ended.implode()).to_numpy()
        waiting = records.compress(waits)
        offsets, text = gather(content, waiting["start"], waiting["end"] - waiting["start"])
        waiting["start"], waiting["end"] = offsets[:-1], offsets[1:]
        self._waiting = waiting, text
        return Exchanges(records, content, links, np.flatnonzero(~waits & (links["first"] == np.arange(len(links)))))
