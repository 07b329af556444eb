"""Reads portions side by side in threads. Parsing, summarising and decompressing all let go of Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any, TypeVar

from oddwire.engine.spread.portions import Portion, local_portions, size_of
from oddwire.readers.ahead import ahead
from oddwire.readers.inputs import is_compressed
from oddwire.readers.reader import Reader

Item = TypeVar("Item")

ITEMS_AHEAD = 8  # of each thread, which then waits for its turn
MOST_THREADS = 16  # each holds summaries of its own
CORES_OF_A_READER = 4  # one for each of its threads
SMALLEST_PORTION, SMALLEST_FILE = 4 << 20, 1 << 18  # on average, in bytes; with less, the time goes to Python


class Cores:
    def __init__(self, workers: int) -> None:
        self.workers = workers

    def run(self, work: Callable[[Portion], Iterable[Item]], portions: Sequence[Portion]) -> Iterator[Item]:
        running: deque[Generator[Any, None, None]] = deque()
        with ExitStack() as threads:
            for portion in portions:
                running.append(threads.enter_context(closing(ahead(chain([None], work(portion)), ITEMS_AHEAD))))
                next(running[-1])  # starts the thread
                if len(running) == self.workers:
                    yield from running.popleft()
            yield from chain(*running)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def local_plan(reader: Reader) -> tuple[Cores, list[Portion]] | None:
    """None where one reader is as fast."""
    inputs = reader.inputs
    size = size_of(inputs)
    if len(inputs) < 2 or reader.reading.total_bytes is None or reader.reading.matcher:
        return None
    if size < max(2 * SMALLEST_PORTION, SMALLEST_FILE * len(inputs)):
        return None
    # A reader that waits for its one decompressor, or its one download, keeps fewer busy.
    largest = max(inputs, key=lambda source: source.size or 0)
    cores = usable_cores() // (
        CORES_OF_A_READER // 2 if largest.address or is_compressed(largest) else CORES_OF_A_READER
    )
    if (workers := min(cores, MOST_THREADS, size // SMALLEST_PORTION)) < 2:
        return None
    portions = [*local_portions(reader, workers)]
    return (Cores(workers), portions) if len(portions) > 1 else None
