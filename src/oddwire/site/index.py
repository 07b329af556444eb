"""A card for each standing incident. Cards know nothing of verdicts or the allow-list, so only the store writes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import TypeVar

import msgspec

from oddwire.baseline.likeness import sketch_of
from oddwire.errors import OddwireError
from oddwire.incidents.allowing import ENDS, subjects_of
from oddwire.incidents.campaigns.ties import ties_of
from oddwire.records.activity import PORTED
from oddwire.records.cards import Card, Sketch, extent_fields
from oddwire.records.incidents import Extent, Finding, Incident, Ruling

Read = TypeVar("Read")


class TiedFinding(msgspec.Struct):
    ties: tuple[tuple[str, str], ...] = ()


class TiedCard(msgspec.Struct):
    """A card's ties alone, which are far quicker to read."""

    findings: tuple[TiedFinding, ...]

    def values(self) -> list[str]:
        return [value for finding in self.findings for _, value in finding.ties]


_encode = msgspec.msgpack.Encoder(enc_hook=float).encode  # NumPy's floats
_decode = msgspec.msgpack.Decoder(Card).decode
_decode_ties = msgspec.msgpack.Decoder(TiedCard).decode


class Index:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def put(self, incident: Incident) -> None:
        self._write(incident.id, _encode(card_of(incident.id, [*map(_sketch, incident.findings)], incident)))

    def drop(self, name: str) -> None:
        """An empty card stays, to tell readers."""
        self._write(name, None)

    def revision(self) -> int:
        """Rises with each change."""
        return int(self._database.execute("SELECT coalesce(max(revision), 0) FROM cards").fetchone()[0])

    def since(self, revision: int, only: Collection[str] | None = None) -> dict[str, Card | None]:
        return self._read(_decode, revision, only)

    def tied_to(self, names: Iterable[str]) -> set[str]:
        """Give these incidents and all that a chain of ties leads to, whatever verdicts and the allow-list say."""
        cards, holders = self._read(_decode_ties), defaultdict(list)
        values = {name: card.values() for name, card in cards.items() if card}
        for name, own in values.items():
            for value in own:
                holders[value].append(name)
        reached, waiting = set(), [*names]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += (other for value in values.get(name, ()) for other in holders.pop(value, ()))
        return reached

    def _read(
        self, decode: Callable[[bytes], Read], revision: int = 0, only: Collection[str] | None = None
    ) -> dict[str, Read | None]:
        rows = self._database.execute("SELECT incident, card FROM cards WHERE revision > ?", [revision])
        try:
            return {name: decode(card) if card else None for name, card in rows if only is None or name in only}
        except msgspec.DecodeError:
            raise OddwireError("the site's index of incidents is damaged") from None

    def _write(self, name: str, card: bytes | None) -> None:
        self._database.execute("INSERT OR REPLACE INTO cards VALUES (NULL, ?, ?)", [name, card])


def card_of(name: str, findings: Sequence[Sketch], extent: Extent, verdict: Ruling | None = None) -> Card:
    """The most telling finding comes first."""
    return Card(
        id=name,
        kind=findings[0].kind,
        severity=findings[0].severity,
        summary=findings[0].summary,
        p_value=min((finding.p_value for finding in findings if finding.p_value), default=None),
        findings=tuple(findings),
        verdict=verdict,
        **extent_fields(extent),
    )


def _sketch(finding: Finding) -> Sketch:
    sketch, rows = replace(sketch_of(finding), subjects=subjects_of(finding), ties=ties_of(finding)), finding.activity
    if finding.source and finding.target and finding.port is not None:
        return replace(sketch, hosts=f"{finding.source} {finding.target}")
    hosts = {host: None for end in ENDS for host in rows[end].value_counts()[end].to_list() if host}
    ends = (rows.row(place, named=True) for place in (0, -1))
    witnesses = ((row["source"], row["target"], row["port"] if row["proto"] in PORTED else None) for row in ends)
    return replace(sketch, hosts=" ".join(hosts), witnesses=tuple(witnesses))
