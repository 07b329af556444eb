"""Keeps the history within its days and its share of the disk."""

import os
import shutil
import time
from collections import Counter
from contextlib import suppress
from math import inf
from pathlib import Path

from oddwire.errors import OddwireError
from oddwire.site.folder import Site
from oddwire.site.history.parts import OPEN, Part, all_parts, folder_of, save, standing

DAY = 86_400
MOST_ROWS = 500_000  # a full part: it merges in a fraction of a second, and in little memory
FEWEST_PARTS, USUAL_FLOW_BYTES = 16, 40  # so that a small limit is not met by dropping most of the history at once
MOST_RESERVE, RESERVE_SHARE = 1 << 30, 0.1  # of the disk, left to the database and to others
ABANDONED = 600  # seconds after which nobody is still writing a file


class Room:
    def __init__(self, site: Site) -> None:
        settings, self.folder = site.settings(), folder_of(site)
        self._retention, self._limit = settings.history_days * DAY, settings.history_gigabytes * 1e9
        self.is_wanted = bool(self._retention and self._limit)
        self.full_rows = min(MOST_ROWS, int(self._limit / FEWEST_PARTS / USUAL_FLOW_BYTES))

    def store(self, path: Path, content: bytes, *, may_evict: bool = False) -> None:
        """New flows may take the oldest part's place. A disk that is fuller than that costs the history nothing old."""
        try:
            self.folder.mkdir(0o700, exist_ok=True)
            disk = shutil.disk_usage(self.folder)
            lacking = len(content) + min(MOST_RESERVE, RESERVE_SHARE * disk.total) - disk.free
            if lacking > 0:
                self._evict(lacking if may_evict else inf, len(content))
        except OSError as error:
            raise OddwireError(f"cannot write in {self.folder}: {error.strerror}") from None
        save(path, content)

    def prune(self, now: int | None) -> None:
        """Remove what is replaced, expired or past the limit. With no time, nothing expires."""
        kept = standing(parts := all_parts(self.folder))
        for part in {*parts} - {*kept}:
            if part.series != OPEN:
                part.remove()
        # Traffic with a clock that runs years ahead must not empty the history.
        oldest = -inf if now is None else min(now, time.time()) - self._retention
        sizes = self._sizes()
        excess = sizes.total() - self._limit
        for part in _oldest_first(kept):
            if excess > 0 or part.clock < oldest:
                part.remove()
                excess -= sizes[part.path.stem]

    def sweep(self) -> None:
        """Remove the drafts and roll-ups that a killed process left."""
        for path in self.folder.glob("*"):
            is_stray = path.suffix in (".part", ".peers", ".hours") and not path.with_suffix(".parquet").exists()
            with suppress(OSError):
                if is_stray and path.stat().st_mtime < time.time() - ABANDONED:
                    path.unlink()

    def _evict(self, lacking: float, wanted: int) -> None:
        sizes, leaving, freed = self._sizes(), [], 0
        for part in _oldest_first(standing(all_parts(self.folder))):
            if freed < min(lacking, 2 * wanted):
                leaving.append(part)
                freed += sizes[part.path.stem]
        if freed < lacking:
            raise OddwireError(f"the disk of {self.folder} is nearly full")
        for part in leaving:
            part.remove()

    def _sizes(self) -> Counter[str]:
        sizes: Counter[str] = Counter()
        with suppress(FileNotFoundError), os.scandir(self.folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    sizes[entry.name.partition(".")[0]] += entry.stat().st_size
        return sizes


def _oldest_first(parts: list[Part]) -> list[Part]:
    return sorted((part for part in parts if part.series != OPEN), key=lambda part: (part.clock, part.last))
