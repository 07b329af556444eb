"""Runs an iterator in a thread of its own, so that the stages of a pipeline overlap."""

from collections.abc import Generator, Iterable
from contextlib import suppress
from queue import Empty, Queue
from threading import Event, Thread
from typing import TypeVar

Item = TypeVar("Item")
TURN = 0.1  # seconds


def ahead(items: Iterable[Item], depth: int, filler: tuple[Item] | None = None) -> Generator[Item, None, None]:
    """Yield the same items. At most `depth` wait, beside the one being made and the one in use.

    The `filler` is yielded whenever none has come for a moment.
    """
    queue: Queue[tuple[Item] | BaseException | None] = Queue(depth)
    abandoned = Event()

    def produce() -> None:
        try:
            for item in items:
                queue.put((item,))
                if abandoned.is_set():
                    return
            queue.put(None)
        except BaseException as error:  # noqa: BLE001  raised again in the consumer
            queue.put(error)

    # A daemon, because nothing can interrupt its wait on a silent pipe.
    Thread(target=produce, daemon=True).start()
    try:
        while (message := _wait_for(queue, filler)) is not None:
            if isinstance(message, BaseException):
                raise message
            yield message[0]
    finally:
        message = None  # an error would hold this frame and be held by it, and with it every table of the stages
        abandoned.set()
        with suppress(Empty):
            queue.get_nowait()


def _wait_for(queue: Queue[Item], filler: Item | None) -> Item:
    """Polars has the system resume an endless wait after Ctrl-C, so wait in turns."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=TURN)
        if filler:
            return filler
