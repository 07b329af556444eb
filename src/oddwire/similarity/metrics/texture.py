"""A file seen as a grey-scale image (after Nataraj and others, 2011): the tone and grain of each band of it."""

from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from oddwire.similarity.contract import Metric

BANDS, TONES = 16, 8
ROW = 64  # bytes; a fixed width keeps the grain of tables and code the same at any file size
STEPS = (1, 4, ROW)  # the pixel beside, the one a word away, and the one below
CONTRASTS = np.log2(np.arange(256) + 1).astype(np.uint8).clip(max=TONES - 1)


def _band(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Histograms of tone, and of contrast at each step."""
    signed = pixels.astype(np.int16)
    levels = [pixels // (256 // TONES), *(CONTRASTS[np.abs(signed[step:] - signed[:-step])] for step in STEPS)]
    return np.concatenate([np.bincount(level, minlength=TONES) / max(len(level), 1) for level in levels])


def _textures(contents: pl.Series) -> NDArray[np.float32]:
    histograms = BANDS * (1 + len(STEPS))
    bands = [_band(band) for content in contents for band in np.array_split(np.frombuffer(content, np.uint8), BANDS)]
    # So scaled, the city-block distance is the mean total variation between histograms.
    return (np.reshape(bands, (-1, histograms * TONES)) / (2 * histograms)).astype(np.float32)


_compare = partial(cdist, metric="cityblock")
TEXTURE = Metric(_textures, _compare, unrelated=0.12, shortest=2 * BANDS * ROW, longest_noise=0, takes_tokens=False)
