"""One module for each behaviour. Detectors score and explain; they never print or store."""

from importlib import import_module

from oddwire.detectors.contract import Detector

_MODULES = (
    "arp_spoofing",
    "background",
    "beacon",
    "dns_tunnel",
    "exfiltration",
    "flood",
    "generated_domains",
    "host_sweep",
    "password_guessing",
    "port_scan",
    "protocol_violation",
    "remote_control",
    "request_flood",
    "signatures",
    "slow_exhaustion",
    "smuggling",
    "web_attack",
    "worm",
)

DETECTORS: tuple[Detector, ...] = tuple(import_module(f"{__name__}.{name}").DETECTOR for name in _MODULES)
