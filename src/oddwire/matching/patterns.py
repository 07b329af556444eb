"""The regular expressions of `pcre`, with bounds on their work."""

import re
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import pcre2

from oddwire.matching.kernels.steps import GAVE_UP, NO_MATCH
from oddwire.packets.memory import Bytes

# Suricata's limit, which counts from each place that a match may start. So a search may still take quadratic time.
FAST_FORM = b"(*LIMIT_MATCH=3500)%b"
SLOW = 0.05  # CPU seconds
# Here one limit covers the whole search, at the price of the interpreter's speed.
BOUNDED_FORM = rb"(*LIMIT_MATCH=1000000)(*NO_AUTO_POSSESS)\G(?s:.*?)\K(?:%b)"
# The library reads \x as JavaScript does, with exactly two digits.
OTHER_ESCAPE = re.compile(rb"\\(?:x\{0*([0-9a-fA-F]{1,2})\}|x([0-9a-fA-F])(?![0-9a-fA-F])|.)")


@cache
def compiled(source: bytes, form: bytes = FAST_FORM) -> Any:
    source = OTHER_ESCAPE.sub(lambda it: b"\\x" + code.zfill(2) if (code := it[1] or it[2]) else it[0], source)
    try:
        return pcre2.compile(form % source, jit=False)
    except pcre2.LibraryError as error:
        raise ValueError(source) from error


class Patterns:
    """A pattern that has once been slow runs in the bounded form from then on."""

    def __init__(self, sources: Sequence[bytes], arena: Bytes) -> None:
        self._sources, self._arena, self._slow = sources, arena.data, set[int]()

    def search(self, number: int, start: int, end: int, resume: int) -> int:
        """Return where a match starts and ends, in 32 bits each."""
        began = time.thread_time()
        try:
            pattern = compiled(self._sources[number], BOUNDED_FORM if number in self._slow else FAST_FORM)
            if number not in self._slow:
                pattern.jit_compile()
            found = pattern.search(self._arena[start:end], resume - start) if resume <= end else None
        except (pcre2.LibraryError, ValueError):
            return GAVE_UP
        finally:
            if time.thread_time() - began > SLOW:
                self._slow.add(number)
        return int((start + found.start()) << 32 | start + found.end()) if found else NO_MATCH
