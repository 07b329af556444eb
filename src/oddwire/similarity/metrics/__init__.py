"""The metrics by name. Each is loaded when asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from oddwire.errors import OddwireError

if TYPE_CHECKING:
    from oddwire.similarity.contract import Metric

METRICS = {
    "jaccard": "ngrams:JACCARD",
    "cosine": "ngrams:COSINE",
}


def metric_named(name: str) -> "Metric":
    if name not in METRICS:
        raise OddwireError(f"there is no metric {name!r}; choose from {', '.join(METRICS)}")
    return cast("Metric", resolve_name(f"{__name__}.{METRICS[name]}"))
