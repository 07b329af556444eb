"""Scans, sweeps and worms, all from one summary of attempts."""
