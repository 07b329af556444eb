"""Made-up traffic in one office. Each module has `ATTACKS`, and `LOOK_ALIKES` that must raise no alert."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from oddwire.synthetic.traffic import Traffic

Story: TypeAlias = Callable[[Traffic], None]


def capture_of(stories: Iterable[Story], seed: int = 1) -> bytes:
    traffic = Traffic(seed)
    for story in stories:
        story(traffic)
    return traffic.pcap()
