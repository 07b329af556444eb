"""One module for each behaviour. Detectors score and explain; they never print or store."""

from oddwire.detectors import arp_spoofing, protocol_violation, signatures
from oddwire.detectors.control import beacon, exfiltration, remote_control
from oddwire.detectors.floods import flood, request_flood, slow_exhaustion
from oddwire.detectors.guessing import password_guessing
from oddwire.detectors.names import dns_tunnel, generated_domains
from oddwire.detectors.scans import background, host_sweep, port_scan, worm
from oddwire.detectors.timing import timing_channel
from oddwire.detectors.together import botnet, shared_scan
from oddwire.detectors.urls import smuggling, web_attack

DETECTORS = (
    port_scan.DETECTOR,
    host_sweep.DETECTOR,
    worm.DETECTOR,
    background.DETECTOR,
    shared_scan.DETECTOR,
    botnet.DETECTOR,
    password_guessing.DETECTOR,
    flood.DETECTOR,
    request_flood.DETECTOR,
    slow_exhaustion.DETECTOR,
    beacon.DETECTOR,
    remote_control.DETECTOR,
    exfiltration.DETECTOR,
    timing_channel.DETECTOR,
    dns_tunnel.DETECTOR,
    generated_domains.DETECTOR,
    web_attack.DETECTOR,
    smuggling.DETECTOR,
    protocol_violation.DETECTOR,
    arp_spoofing.DETECTOR,
    signatures.DETECTOR,
)
