"""The methods of clustering by name. Each is loaded when asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from oddwire.errors import require_choice

if TYPE_CHECKING:
    from oddwire.similarity.space import Method

METHODS = {
    "upgma": "upgma:UPGMA",
    "tnn": "covering:TNN",
    "prototypes": "covering:PROTOTYPES",
    "knn": "knn:KNN",
    "quartet": "quartet:QUARTET",
    "ddcrp": "restaurant:DDCRP",
}


def method_named(name: str) -> "Method":
    require_choice(name, "method", METHODS)
    return cast("Method", resolve_name(f"{__name__}.{METHODS[name]}"))
