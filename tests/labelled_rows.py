"""Made-up labelled tables."""

import numpy as np
import polars as pl

# Each class's typical bytes, seconds and service.
KINDS = {
    "normal": (500, 1.0, ["http", "dns", "smtp"]),
    "flood": (20, 0.01, ["http"]),
    "theft": (90_000, 40.0, ["ftp", "http"]),
    "rare": (4, 900.0, ["dns"]),
    "stranger": (3_000_000, 0.0005, ["gopher"]),
}


def table(seed=0, **sizes):
    """Shuffled rows, so many of each class."""
    random = np.random.default_rng(seed)
    parts = [
        pl.DataFrame(
            {
                "bytes": (KINDS[name][0] * random.lognormal(0, 0.4, size)).round(),
                "seconds": (KINDS[name][1] * random.lognormal(0, 0.5, size)).round(5),
                "noise": random.normal(size=size).round(3),
                "service": random.choice(KINDS[name][2], size),
                "label": name,
            }
        )
        for name, size in (sizes or {"normal": 800, "flood": 400, "theft": 400}).items()
    ]
    rows = pl.concat(parts)
    return rows[random.permutation(len(rows))]
