"""One module for each behaviour. Detectors score and explain; they never print or store."""

from collections.abc import Iterable
from importlib import import_module

from oddwire.detectors import arp_spoofing, protocol_violation, signatures
from oddwire.detectors.contract import Detector
from oddwire.detectors.control import beacon, exfiltration, remote_control
from oddwire.detectors.floods import flood, request_flood, slow_exhaustion
from oddwire.detectors.guessing import password_guessing
from oddwire.detectors.names import dns_tunnel, generated_domains
from oddwire.detectors.scans import background, host_sweep, port_scan, worm
from oddwire.detectors.urls import smuggling, web_attack
from oddwire.errors import OddwireError

DETECTORS = (
    port_scan.DETECTOR,
    host_sweep.DETECTOR,
    worm.DETECTOR,
    background.DETECTOR,
    password_guessing.DETECTOR,
    flood.DETECTOR,
    request_flood.DETECTOR,
    slow_exhaustion.DETECTOR,
    beacon.DETECTOR,
    remote_control.DETECTOR,
    exfiltration.DETECTOR,
    dns_tunnel.DETECTOR,
    generated_domains.DETECTOR,
    web_attack.DETECTOR,
    smuggling.DETECTOR,
    protocol_violation.DETECTOR,
    arp_spoofing.DETECTOR,
    signatures.DETECTOR,
)
OPT_IN: dict[str, str] = {}
"""The module of each detector that runs, and is imported, only when it is named."""


def chosen(names: Iterable[str]) -> tuple[Detector, ...]:
    """Give the default detectors, and the opt-in ones that are named."""
    wanted = {name.strip().lower().replace("-", "_") for name in names}
    if unknown := wanted - OPT_IN.keys():
        raise OddwireError(f"no opt-in detector is called {min(unknown)!r}; there are: {', '.join(OPT_IN)}")
    return *DETECTORS, *(import_module(f"{__name__}.{OPT_IN[name]}").DETECTOR for name in sorted(wanted))
