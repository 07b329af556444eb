"""Loads rules and indicators, for a reader to match as it reads."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from oddwire.errors import OddwireError
from oddwire.matching.files import texts_of
from oddwire.matching.indicators import Indicators
from oddwire.matching.lists import column_of
from oddwire.readers.contract import Ledger, Reading, Tap
from oddwire.readers.inputs import Paths
from oddwire.records.networks import Networks
from oddwire.records.tables import Batch

if TYPE_CHECKING:
    from oddwire.packets.meter import Meter

RULES_FILE = re.compile(r"(?i)\.rules?(?:\.(?:gz|bz2|xz|zst))?$")
RULE = re.compile(r"(?m)^[ \t]*\w+ (?>[^\n#]*?(?:->|<>))[^\n(\\]*+[(\\]")


class RuleMatcher:
    """`home` is None where the home networks are yet to be inferred."""

    tables = frozenset({"flows", "dns", "http", "tls", "alerts"})

    def __init__(self, rules: Paths, indicators: Paths, variables: Mapping[str, str], home: Networks | None) -> None:
        self._passed_over = []
        rule_texts, lists = {}, {name: text for name, text, _ in texts_of(indicators)}
        for name, text, from_folder in texts_of(rules):
            if not RULE.search(text, 0, 1 << 16) and _is_list(text, from_folder):
                lists[name] = text
            elif not from_folder or RULES_FILE.search(name):
                rule_texts[name] = text
            elif RULE.search(text):
                self._passed_over.append(f"the rules in {name} were not loaded: its name does not end in .rules")
        if not rule_texts and not lists:
            raise OddwireError("found no file of rules; in a folder, their names must end in .rules")
        self._indicators = Indicators(lists) if lists else None
        self._rules, self.has_rules = (rule_texts, variables, home), bool(rule_texts)
        self._load_rules()

    def __getstate__(self) -> dict[str, Any]:
        """Rules travel to a cluster's workers as text."""
        return {**self.__dict__, "_signatures": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._load_rules()

    def _load_rules(self) -> None:
        self._signatures, self.counts_across_pairs = None, False
        if self.has_rules:
            from oddwire.matching.kernels.verdicts import Track
            from oddwire.matching.ruleset import read_rules
            from oddwire.matching.signatures import Signatures

            self._signatures = Signatures(ruleset := read_rules(*self._rules))
            tracks = {placed.rule.track for placed in ruleset.rules if placed.rule.limit}
            self.counts_across_pairs = bool(tracks - {Track.BY_BOTH})

    def tap(self, meter: "Meter", reading: Reading) -> Tap | None:
        return self._signatures.tap(meter, reading) if self._signatures else None

    def hits(self, batch: Batch, from_packets: bool) -> Iterator[pl.DataFrame]:
        if self._signatures:
            yield from self._signatures.hits(batch, from_packets)
        if self._indicators:
            yield from filter(len, self._indicators.hits(batch))

    def account(self, ledger: Ledger) -> None:
        ledger.warnings += self._passed_over
        for part in (self._signatures, self._indicators):
            if part:
                part.account(ledger)


def _is_list(text: str, from_folder: bool) -> bool:
    """A folder of rules has tables too, such as the map from each sid to the sites that describe it."""
    return (column := column_of(text)) == 0 or (column is not None and not from_folder)
