"""One module for each behaviour. Detectors score and explain; they never print or store."""

from oddwire.detectors import background, host_sweep, port_scan, signatures

DETECTORS = (port_scan.DETECTOR, host_sweep.DETECTOR, background.DETECTOR, signatures.DETECTOR)
