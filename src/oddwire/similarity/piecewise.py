"""Context-triggered piecewise hashing (Kornblum, 2006): the digests that the ssdeep program prints."""

from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddwire.packets.compiler import kernel

ALPHABET = f"{ascii_uppercase}{ascii_lowercase}{digits}+/"
WINDOW, LEAST_BLOCK, LETTERS = 7, 3, 64
FNV_START, FNV_PRIME = 0x28021967, 0x01000193
WORD = 0xFFFFFFFF


class Digest(NamedTuple):
    block: int
    fine: str
    coarse: str  # at twice the block size

    def __str__(self) -> str:
        return f"{self.block}:{self.fine}:{self.coarse}"


@kernel
def _spell(content: NDArray[np.uint8], block: int, letters: NDArray[np.uint8]) -> tuple[int, int]:
    """Write a letter for each piece, the last letter standing for all that is left. Return letters and cuts made."""
    total = weighted = shifted = rolling = cuts = written = 0
    piece = FNV_START % LETTERS
    for offset in range(len(content)):
        byte = np.int64(content[offset]).item()
        weighted += WINDOW * byte - total
        total += byte - (np.int64(content[offset - WINDOW]).item() if offset >= WINDOW else 0)
        shifted = (shifted << 5 ^ byte) & WORD
        rolling = (total + weighted + shifted) & WORD
        piece = (piece * FNV_PRIME ^ byte) % LETTERS
        # The block size is three times a power of two.
        if (rolling + 1) & (block // LEAST_BLOCK - 1) == 0 and (rolling + 1) % LEAST_BLOCK == 0:
            letters[cuts], written = piece, cuts + 1
            if written < len(letters):
                piece, cuts = FNV_START % LETTERS, written
    if rolling:
        letters[cuts], written = piece, cuts + 1
    return written, cuts


def _part(content: bytes, block: int, most: int) -> tuple[str, int]:
    letters = np.empty(most, np.uint8)
    written, cuts = _spell(np.frombuffer(content, np.uint8), block, letters)
    return "".join(ALPHABET[letter] for letter in letters[:written].tolist()), cuts


def digest(content: bytes) -> Digest:
    block = LEAST_BLOCK
    while block * LETTERS < len(content):
        block *= 2
    fine, cuts = _part(content, block, LETTERS)
    while cuts < LETTERS // 2 and block > LEAST_BLOCK:
        block //= 2
        fine, cuts = _part(content, block, LETTERS)
    return Digest(block, fine, _part(content, 2 * block, LETTERS // 2)[0])
