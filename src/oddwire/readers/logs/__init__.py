"""Logs of sensors and servers."""

ETHERNET_HEADER = 14  # taken off the sizes of a log that counts whole frames
