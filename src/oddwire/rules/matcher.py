"""Loads rules and indicators, for a reader to match as it reads."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import polars as pl

from oddwire.errors import OddwireError
from oddwire.readers.contract import Ledger, Reading, Tap
from oddwire.readers.inputs import Input, Paths, find_inputs, open_input
from oddwire.records.networks import Networks
from oddwire.records.tables import Batch
from oddwire.rules.indicators import Indicators
from oddwire.rules.lists import column_of

if TYPE_CHECKING:
    from oddwire.packets.meter import Meter

LARGEST_FILE = 1 << 28
RULES_FILE = re.compile(r"(?i)\.rules?(?:\.(?:gz|bz2|xz|zst))?$")
RULE = re.compile(r"(?m)^[ \t]*\w+ [^\n#]*(?:->|<>)[^\n(]*[(\\]")


class RuleMatcher:
    """`home` is None where the home networks are yet to be inferred."""

    tables = frozenset({"flows", "dns", "http", "tls", "alerts"})

    def __init__(self, rules: Paths, indicators: Paths, variables: Mapping[str, str], home: Networks | None) -> None:
        self._signatures, self._passed_over = None, []
        rule_texts, lists = {}, {source.name: _text(source) for source in _files(indicators)}
        for source in _files(rules):
            text = _text(source)
            if not RULE.search(text, 0, 1 << 16) and _is_list(text, source):
                lists[source.name] = text
            elif not source.from_folder or RULES_FILE.search(source.name):
                rule_texts[source.name] = text
            elif RULE.search(text):
                self._passed_over.append(f"the rules in {source.name} were not loaded: its name does not end in .rules")
        if not rule_texts and not lists:
            raise OddwireError("found no file of rules; in a folder, their names must end in .rules")
        self._indicators = Indicators(lists) if lists else None
        if rule_texts:
            from oddwire.rules.ruleset import read_rules
            from oddwire.rules.signatures import Signatures

            self._signatures = Signatures(read_rules(rule_texts, variables, home))

    def tap(self, meter: "Meter", reading: Reading) -> Tap:
        return self._signatures.tap(meter, reading) if self._signatures else meter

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


def _is_list(text: str, source: Input) -> bool:
    """A folder of rules has tables too, such as the map from each sid to the sites that describe it."""
    return (column := column_of(text)) == 0 or (column is not None and not source.from_folder)


def _files(paths: Paths) -> list[Input]:
    return find_inputs(paths) if paths else []


def _text(source: Input) -> str:
    """Bytes that are not UTF-8 are kept, since a content may hold them."""
    with open_input(source) as stream:
        data = io.BufferedReader(stream).read(LARGEST_FILE + 1)
        if stream.cut_off or len(data) > LARGEST_FILE:
            raise OddwireError(f"{source.name} is {'cut off' if stream.cut_off else 'over 256 MB'}")
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
