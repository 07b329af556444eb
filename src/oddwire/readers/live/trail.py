"""How far the captures are read, and from where to read them again so as to rebuild the flows that are open."""

from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from oddwire.packets.framer import Chunk
from oddwire.packets.layout import SECOND
from oddwire.readers.live.contract import Position

STRIDE = 60 * SECOND  # between the places to start from; a longer leap, such as a wild time, counts as no more
QUICKLY_READ = 1 << 30  # bytes
LONGEST_REACH = 86_400 * SECOND
REMEMBERED = 64  # files that seem gone, since a listing can miss one that is being renamed


class Place(NamedTuple):
    key: str
    frame: int
    elapsed: int
    bytes: int


class Trail:
    """It reaches back twice `timeout` seconds of traffic at least, and up to a day while that is quickly read."""

    def __init__(self, position: Position, timeout: float) -> None:
        self.files: list[str] = list(position.get("files", ()))
        """The keys of those begun, in order."""
        self._reach, self._time = 2 * timeout * SECOND, 0
        self._here = Place("", 0, 0, 0)
        self._places: deque[Place] = deque()

    def position(self) -> Position:
        start = self._places[0] if self._places else self._here
        return {"files": self.files, "from": [start.key, start.frame], "frames": self._here.frame}

    def enter(self, key: str, frame: int, present: Collection[str]) -> None:
        if key not in self.files:
            needed = self.files.index(self._places[0].key) if self._places else len(self.files)
            old = max(needed - REMEMBERED, 0)
            self.files = [*(other for other in self.files[:old] if other in present), *self.files[old:], key]
        self._here = self._here._replace(key=key, frame=frame)

    def passed(self, chunk: Chunk) -> None:
        frames, here, places = chunk.frames, self._here, self._places
        if not len(frames):
            return
        if not places or here.elapsed - places[-1].elapsed >= STRIDE:
            places.append(here)
        time, size = int(frames["time"][-1]), int(frames["at"][-1] + frames["captured"][-1] - frames["at"][0])
        elapsed, self._time = here.elapsed + min(max(time - self._time, 0), STRIDE), time
        self._here = Place(here.key, here.frame + len(frames), elapsed, here.bytes + size)
        while len(places) > 1 and self._is_far_enough(places[1]):
            places.popleft()

    def settle(self) -> None:
        """No flow is open."""
        self._places.clear()

    def _is_far_enough(self, place: Place) -> bool:
        age, size = self._here.elapsed - place.elapsed, self._here.bytes - place.bytes
        return age >= self._reach and (size >= QUICKLY_READ or age >= LONGEST_REACH)
