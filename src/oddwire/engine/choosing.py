"""Which detectors run."""

from collections.abc import Iterable
from importlib import import_module

from oddwire.detectors import DETECTORS
from oddwire.detectors.contract import Detector
from oddwire.errors import OddwireError
from oddwire.records.policy import detector_names

OPT_IN: dict[str, str] = {
    "odd_path": "oddwire.baseline.courses.odd_path",
    "odd_rhythm": "oddwire.baseline.courses.odd_rhythm",
}
"""The module of each detector that runs, and is imported, only when it is named."""


def chosen(names: Iterable[str]) -> tuple[Detector, ...]:
    """Give the default detectors, and the opt-in ones that are named."""
    wanted = detector_names(names)
    if unknown := [name for name in wanted if name not in OPT_IN]:
        raise OddwireError(f"no opt-in detector is called {unknown[0]!r}; there are: {', '.join(OPT_IN)}")
    return *DETECTORS, *(import_module(OPT_IN[name]).DETECTOR for name in wanted)
