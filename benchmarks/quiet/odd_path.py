"""A theft in three steps, during working hours."""

from datetime import timedelta
from functools import partial

from weeks import measure

from oddwire.synthetic.changes import theft

SERVERS = 2


def theft_by_day(size, victim, rng):
    start = victim.day + timedelta(hours=int(rng.integers(9, 13)))
    return theft(victim.host, start, victim.servers[:SERVERS], victim.target, size)


ATTACKS = {f"{size:,} MB": partial(theft_by_day, size * 1e6) for size in (3, 30, 300)}
main = partial(measure, "odd_path", ATTACKS)
