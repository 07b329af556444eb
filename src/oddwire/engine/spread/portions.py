"""Cuts the inputs into portions that can be read apart."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import WHOLE, Share
from oddwire.readers.inputs import Input
from oddwire.readers.reader import Reader

MOST_SHARES = 16  # each reads and decodes every packet, so more add load and little speed
RUNS_FOR_EACH = 2  # so that one slow run does not leave the other workers idle
LARGEST_RUN = 128 << 20  # bytes, since a run's rows wait in memory and a lost run is read again
DATE = re.compile(r"(?:[a-z]+=)?[-_.:T\d]+")  # a folder such as 2024-01-31, 01 or day=31


class Portion(NamedTuple):
    inputs: Sequence[Input]
    share: Share = WHOLE

    @property
    def size(self) -> int:
        return size_of(self.inputs) // self.share.among


def size_of(inputs: Sequence[Input]) -> int:
    return sum(source.size or 0 for source in inputs)


def local_portions(reader: Reader, workers: int) -> Iterator[Portion]:
    """Part only files that have nothing to do with each other, so that no result depends on the number of cores."""
    for kind, inputs in reader.groups.items():
        yield from runs_of(inputs, workers) if kind.stand_alone(inputs) else [Portion(inputs)]


def cluster_portions(reader: Reader, workers: int) -> Iterator[Portion]:
    matcher = reader.reading.matcher
    if matcher and matcher.counts_across_pairs:
        yield Portion(reader.inputs)
        return
    if matcher and matcher.has_rules:  # which of them are blind depends on all the logs
        logs = [source for kind, inputs in reader.groups.items() if kind is not CAPTURE for source in inputs]
        yield from [Portion(logs)] if logs else ()
        yield from _shares(reader.inputs_in(CAPTURE), workers)
        return
    for kind, inputs in reader.groups.items():
        if kind is CAPTURE:
            yield from _shares(inputs, workers)
        elif kind.stand_alone(inputs):
            yield from runs_of(inputs, workers)
        else:
            yield from _sensors(inputs)


def runs_of(inputs: Sequence[Input], workers: int) -> Iterator[Portion]:
    """Keep the files' order."""
    enough = min(size_of(inputs) / (RUNS_FOR_EACH * workers), LARGEST_RUN)
    first = size = 0
    for end, source in enumerate(inputs, 1):
        if (size := size + (source.size or 0)) >= enough or end == len(inputs):
            yield Portion(inputs[first:end])
            first, size = end, 0


def _shares(captures: Sequence[Input], workers: int) -> list[Portion]:
    among = min(workers, MOST_SHARES) if captures else 0
    return [Portion(captures, Share(number, among)) for number in range(among)]


def _sensors(inputs: Sequence[Input]) -> Iterator[Portion]:
    """A sensor's files lie in one folder, or in folders that differ only by their dates."""
    sensors = defaultdict(list)
    for source in inputs:
        sensors[tuple(part for part in PurePath(source.name).parent.parts if not DATE.fullmatch(part))].append(source)
    return map(Portion, sensors.values())
