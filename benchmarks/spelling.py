"""Derives the character model from OpenDNS's public-domain lists: python benchmarks/spelling.py DATA

It also prints how real names score when they are held out, which is what the threshold is set by.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from oddwire.detectors.names import spelling
from oddwire.detectors.names.generated_domains import RANDOM_BITS
from oddwire.records.domains import registered_domains

FOLDS = 10


def counts_of(labels):
    return np.bincount(spelling.trigrams(labels), minlength=spelling.SIZE**3)


def main(data):
    lists = [data / f"labelled/domains/opendns-{name}-domains.txt.gz" for name in ("top", "random")]
    names = pl.concat(pl.read_csv(path, has_header=False).to_series() for path in lists)
    labels = registered_domains(names).str.extract("^([^.]+)").drop_nulls().unique().sort()
    labels = labels.filter(~labels.str.starts_with("xn--"))
    np.savez_compressed(spelling.COUNTS, counts=counts_of(labels).astype(np.uint16))
    fold = pl.Series(np.arange(len(labels)) % FOLDS)
    models = [spelling.surprises(counts_of(labels.filter(fold != number))) for number in range(FOLDS)]
    bits = pl.concat(spelling.randomness(labels.filter(fold == number), model) for number, model in enumerate(models))
    print(f"{len(labels):,} labels. Held out, {(bits > RANDOM_BITS).mean():.1%} score over {RANDOM_BITS} bits.")
    print({share: round(bits.quantile(share), 1) for share in (0.5, 0.9, 0.95, 0.99)})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
