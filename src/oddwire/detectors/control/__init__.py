"""What beacons, remote control and exfiltration share: a host's calls to a place, and how odd that place is."""
