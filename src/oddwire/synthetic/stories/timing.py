"""Data hidden in the gaps between packets, and honest senders whose gaps have levels too."""

import math
import random
from collections.abc import Iterable
from itertools import accumulate

from oddwire.synthetic import frames
from oddwire.synthetic.traffic import Traffic

LEAKER, LISTENER, SERVER = "10.8.19.66", "203.0.113.190", "10.8.19.2"
BEGINNING, GAP_COUNT = 100.0, 499


def two_levels(rng: random.Random, step: float) -> list[float]:
    return [step * rng.choice((1, 2)) for _ in range(GAP_COUNT)]


def on_off(rng: random.Random, step: float) -> list[float]:
    """A packet in a slot is a one, and silence a zero."""
    return [step * math.ceil(rng.expovariate(math.log(2))) for _ in range(GAP_COUNT)]


def jitterbug(rng: random.Random, gaps: Iterable[float], step: float) -> list[float]:
    """Hold each packet back until its gap is an even or an odd number of steps."""
    sent, delay = [], 0.0
    for gap in gaps:
        due = max(gap - delay, 0)
        sent.append(due + (step * rng.getrandbits(1) - due) % (2 * step))
        delay += sent[-1] - gap
    return sent


def stream(traffic: Traffic, client: str, server: str, port: int, gaps: Iterable[float], jitter: float = 0.001) -> None:
    """`jitter` is the standard deviation of the network's delay, in seconds."""
    own_port = traffic.random.randrange(49152, 65536)
    packet = frames.udp(client, own_port, server, port, bytes(32))
    for time in accumulate(gaps, initial=BEGINNING):
        traffic.send(time + traffic.random.gauss(0, jitter), packet)
    traffic.send(BEGINNING + 1, frames.udp(server, port, client, own_port, bytes(32)))


def channel(traffic: Traffic) -> None:
    stream(traffic, LEAKER, LISTENER, 443, two_levels(traffic.random, 0.05))


def call(traffic: Traffic) -> None:
    """Voice, with some loss and with silences left out."""
    gaps = traffic.random.choices((0.02, 0.04, 0.16), (90, 5, 5), k=GAP_COUNT)
    stream(traffic, "10.8.19.20", SERVER, 5004, gaps)


def poller(traffic: Traffic) -> None:
    stream(traffic, "10.8.19.21", SERVER, 161, two_levels(traffic.random, 0.05)[:25] * 20)


def typist(traffic: Traffic) -> None:
    """A USB keyboard is asked every 8 ms."""
    gaps = (0.008 * round(traffic.random.lognormvariate(3, 0.5)) for _ in range(GAP_COUNT))
    stream(traffic, "10.8.19.22", SERVER, 60001, gaps)


def sensors(traffic: Traffic) -> None:
    """Each reports on a tick if its reading has changed, which alone would be an on/off channel."""
    for number in range(3):
        stream(traffic, f"10.8.19.{30 + number}", SERVER, 5683, on_off(traffic.random, 0.1))


ATTACKS = (channel,)
LOOK_ALIKES = (call, poller, typist, sensors)
