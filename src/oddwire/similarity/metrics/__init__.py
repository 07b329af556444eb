"""The metrics by name. Each is loaded when asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from oddwire.errors import require_choice

if TYPE_CHECKING:
    from oddwire.similarity.contract import Metric

METRICS = {
    "opening": "opening:OPENING",
    "jaccard": "ngrams:JACCARD",
    "cosine": "ngrams:COSINE",
    "shingles": "ngrams:SHINGLES",
    "ncd": "compression:NCD",
    "ncd-zlib": "compression:NCD_ZLIB",
    "ncd-bzip2": "compression:NCD_BZIP2",
    "ncd-lzma": "compression:NCD_LZMA",
    "spamsum": "spamsum:SPAMSUM",
    "spamsum-reversed": "spamsum:REVERSED",
    "hybrid": "hybrid:HYBRID",
    "levenshtein": "edits:LEVENSHTEIN",
    "hamming": "edits:HAMMING",
    "jaro": "edits:JARO",
    "texture": "texture:TEXTURE",
    "structure": "structure:STRUCTURE",
}


def metric_named(name: str) -> "Metric":
    require_choice(name, "metric", METRICS)
    return cast("Metric", resolve_name(f"{__name__}.{METRICS[name]}"))
