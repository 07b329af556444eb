"""One module for each behaviour. Detectors score and explain; they never print or store."""

from importlib import import_module

from oddwire.detectors.contract import Detector

_MODULES = (
    "background",
    "host_sweep",
    "port_scan",
    "signatures",
)

DETECTORS: tuple[Detector, ...] = tuple(import_module(f"{__name__}.{name}").DETECTOR for name in _MODULES)
