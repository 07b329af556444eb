"""A host that keeps up a trickle from 22:00 to 06:00."""

from datetime import timedelta
from functools import partial

from weeks import measure

from oddwire.synthetic.changes import trickle


def night_trickle(an_hour, victim, rng):
    return trickle(victim.host, victim.day + timedelta(hours=22), victim.target, an_hour, rng)


ATTACKS = {f"{rate} connections an hour": partial(night_trickle, rate) for rate in (3, 10, 30, 100)}
main = partial(measure, "odd_rhythm", ATTACKS)
