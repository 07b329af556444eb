"""Executables by their imports, their sections' sizes and entropies, and their signs of packing."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from oddwire.similarity.contract import Metric
from oddwire.similarity.executables import Executable, executable
from oddwire.similarity.profiles import WIDTH, cosine_distances, unit_rows

WEIGHTS = {"imports": 0.6, "sections": 0.3, "traits": 0.1}  # a compiler gives all its programs like sections


def _features(program: Executable) -> Iterator[tuple[str, float]]:
    groups = {
        "imports": program.imports,
        "sections": {
            feature
            for name, size, entropy in program.sections
            for feature in (f"{name} size {size.bit_length()}", f"{name} entropy {round(2 * entropy)}")
        },
        "traits": {program.kind, *program.signs_of_packing()},
    }
    for group, features in groups.items():
        yield from ((f"{group} {feature}", (WEIGHTS[group] / len(features)) ** 0.5) for feature in sorted(features))


def _structures(contents: pl.Series) -> sparse.csr_array:
    rows = [[*_features(program)] if program else [] for program in map(executable, contents)]
    hasher = FeatureHasher(WIDTH, input_type="pair", alternate_sign=False, dtype=np.float32)
    return unit_rows(sparse.csr_array(hasher.transform(rows) if rows else (0, WIDTH), dtype=np.float32))


STRUCTURE = Metric(_structures, cosine_distances, unrelated=0.4, shortest=64, longest_noise=0, takes_tokens=False)
