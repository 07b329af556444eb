"""What blocks of gaps look like. Each function takes an array with one block in each row."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Blocks: TypeAlias = NDArray[np.float32]

SCALES = (1, 2, 4, 8)  # gaps
LEEWAY = (1.4, 1.6, 2, 3)  # at each scale, wide enough for chance and for plain text
LONGEST_CYCLE = 80  # gaps, so that a block holds it three times
MOST_REPETITION = 0.7  # plain text, with its like bits in each byte, reaches 0.55
SPREADS_IN_CIRCLE = 8
FEW_BINS, MANY_BINS = 256, 2048
NARROW = 0.024  # seconds; in a smaller spread, few bins resolve the finest step
FINEST_STEP = 0.003  # seconds; many captures round their times to a millisecond or two
FAVOUR_COARSE = 0.1  # what fits a step also fits half of it
FEWEST_IN_TAIL = 3  # gaps
TINY = 1e-12


def tamed(gaps: Blocks) -> tuple[Blocks, Blocks, Blocks]:
    """Clip the outer tenths, so that a few pauses do not drown the rest. Also give the two bounds."""
    ordered, tenth = np.sort(gaps), gaps.shape[1] // 10
    low, high = ordered[:, tenth], ordered[:, -tenth - 1]
    return gaps.clip(low[:, None], high[:, None]), low, high


def variability(gaps: Blocks) -> Blocks:
    """Give the mean square of the Haar wavelet's details at each scale. For independent gaps all are the variance."""
    energies = []
    for scale in SCALES:
        earlier, later = gaps[:, :-scale], gaps[:, scale:]
        energies.append(np.square(earlier - later).mean(1) / (2 * scale))
        gaps = earlier + later
    return np.stack(energies, 1).clip(TINY)


def repetition(gaps: Blocks) -> Blocks:
    """Give the highest autocorrelation, which is near 1 for a poller that goes round its list."""
    size, lags = gaps.shape[1], np.arange(1, LONGEST_CYCLE + 1)
    spectrum = np.fft.rfft(gaps - gaps.mean(1, keepdims=True), size + LONGEST_CYCLE, norm="ortho")
    sums = np.fft.irfft(spectrum * spectrum.conj())
    highest: Blocks = (sums[:, lags] * size / (size - lags)).max(1) / (sums[:, 0] + TINY)
    return highest


def levels(gaps: Blocks, spread: Blocks) -> tuple[Blocks, Blocks]:
    """Say how sharply the gaps sit on evenly spaced levels, from 0 to 1, and how far apart those are.

    Wound round a circle, the gaps scatter as the circle shrinks, and gather again when it is one step long.
    Sharpness is how far their characteristic function so recovers. For a single hump it never does.
    """
    sharpness, step = np.zeros_like(spread), np.ones_like(spread)
    for size, wanted in ((FEW_BINS, (spread >= FINEST_STEP) & (spread < NARROW)), (MANY_BINS, spread >= NARROW)):
        sharpness[wanted], step[wanted] = _best_circle(gaps[wanted], SPREADS_IN_CIRCLE * spread[wanted, None], size)
    return sharpness, step


def _best_circle(gaps: Blocks, longest: Blocks, size: int) -> tuple[Blocks, Blocks]:
    """Try each whole fraction of the longest circle, by a Fourier transform of the histogram."""
    rows, turns = np.arange(len(gaps)), np.arange(size // 2 + 1, dtype=np.float32)
    bins = ((gaps * (size / longest)).astype(np.int64) & (size - 1)) + size * rows[:, None]
    counts = np.bincount(bins.ravel(), minlength=len(gaps) * size).reshape(-1, size).astype(np.float32)
    gathered = np.abs(np.fft.rfft(counts, norm="forward"))
    recovery = (gathered - np.fmin.accumulate(gathered, 1)) * (turns <= longest / FINEST_STEP)
    best = (recovery * (turns + 1) ** -FAVOUR_COARSE).argmax(1)
    return recovery[rows, best] * (size / gaps.shape[1]), longest[:, 0] / turns[best].clip(1)


def parity(gaps: Blocks, step: Blocks) -> Blocks:
    """Give about 1 for a gap on an even level and -1 on an odd one: the bit that a delay can set in any gap."""
    angles = gaps * (2 * np.pi / step[:, None])
    offset = np.arctan2(np.sin(angles).sum(1), np.cos(angles).sum(1))
    bits: Blocks = np.cos((angles - offset[:, None]) / 2)
    return bits


def skips_ticks(gaps: Blocks, step: Blocks, low: Blocks, high: Blocks) -> NDArray[np.bool_]:
    """Say whether the levels begin at one step and tail off, as when each tick of a clock has a packet or none."""
    beyond = gaps - (high + step / 2)[:, None]
    in_tail = ((beyond > 0) & (beyond < high[:, None])).sum(1)
    skips: NDArray[np.bool_] = (np.abs(low - step) < step / 3) & (in_tail >= FEWEST_IN_TAIL)
    return skips


def is_like_data(values: Blocks) -> NDArray[np.bool_]:
    """Say whether they vary alike at every scale, and never repeat. Clocks fade at coarse scales, and bursts swell."""
    ratios = variability(values) / (values.var(1, keepdims=True) + TINY)
    like_data: NDArray[np.bool_] = (np.maximum(ratios, 1 / ratios) <= LEEWAY).all(1)
    like_data[like_data] = repetition(values[like_data]) < MOST_REPETITION
    return like_data
