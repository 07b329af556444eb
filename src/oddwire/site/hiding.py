"""Tells from their cards which findings an allow-list hides.

An entry that covers a finding's extent covers all of its traffic, and one uncovered witness keeps it in sight.
Only what lies between is read in full.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import polars as pl

from oddwire.incidents.allowing import are_allowed, covered_by, with_numbers
from oddwire.records.allowances import Allowance
from oddwire.records.cards import Card
from oddwire.site.store import Store

PROBE = {
    **{"id": pl.String, "finding": pl.UInt32, "kind": pl.String, "is_extent": pl.Boolean, "is_witness": pl.Boolean},
    **{"source": pl.String, "target": pl.String, "port": pl.Int64, "domain": pl.String, "sid": pl.Int64},
}
COVERED = pl.col("covered")


class Hiding:
    def __init__(self) -> None:
        self._probes, self._doubted = _probes(()), set[str]()

    def update(self, changed: Collection[str], cards: Iterable[Card]) -> None:
        self._probes = pl.concat([self._probes.filter(~among(changed)), _probes(cards)])

    def touched_by(self, entries: Collection[Allowance]) -> set[str]:
        """The incidents of which these could hide anything."""
        if not entries:
            return set()
        return set(self._probes.filter(covered_by(entries, among(self._doubted)))["id"].unique())

    def hidden(self, names: Collection[str], entries: Sequence[Allowance], store: Store) -> dict[str, set[int]]:
        """Give the positions of the findings that are hidden in each of these incidents."""
        if not entries:
            return {}
        rows = self._probes.filter(among(names)).with_columns(covered=covered_by(entries))
        findings = rows.group_by("id", "finding").agg(
            surely=(COVERED | ~pl.col("is_extent")).all(), maybe=(COVERED | ~pl.col("is_witness")).all()
        )
        hidden = defaultdict(set)
        for name, number in findings.filter("surely").select("id", "finding").iter_rows():
            hidden[name].add(number)
        doubtful = findings.filter("maybe", ~pl.col("surely")).select("id", "finding").rows()
        self._doubted.update(name for name, _ in doubtful)
        in_full = [store.find(name).findings[number] for name, number in doubtful]
        for (name, number), is_hidden in zip(doubtful, are_allowed(in_full, entries), strict=True):
            if is_hidden:
                hidden[name].add(number)
        return hidden


def among(names: Collection[str]) -> pl.Expr:
    return pl.col("id").is_in(pl.Series([*names], dtype=pl.String).implode())


def _probes(cards: Iterable[Card]) -> pl.DataFrame:
    rows = [row for card in cards for row in _rows(card)]
    return with_numbers(pl.DataFrame(rows, PROBE, orient="row")).drop("source", "target")


def _rows(card: Card) -> Iterator[tuple[object, ...]]:
    for number, one in enumerate(card.findings):
        for subject in one.subjects:
            yield card.id, number, one.kind, True, not one.witnesses, one.source, one.target, one.port, *subject
            yield from ((card.id, number, one.kind, False, True, *ends, *subject) for ends in one.witnesses)
