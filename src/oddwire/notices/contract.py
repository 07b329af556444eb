"""What carries a notice to a destination, and how that fails."""

import math
from abc import ABC, abstractmethod

from oddwire.errors import OddwireError
from oddwire.notices.outbox import Notice


class DeliveryError(OddwireError):
    """`patience` is for how many seconds the notice is worth trying again."""

    def __init__(self, reason: str, patience: float = math.inf) -> None:
        super().__init__(reason)
        self.patience = patience


class Sender(ABC):
    @abstractmethod
    def send(self, notice: Notice) -> None:
        """Return once it is delivered. After an `OSError` it is tried again, for as long as it takes."""

    def abandon(self) -> None:  # noqa: B027
        """End whatever would outlive the sensor. Another thread calls this."""
