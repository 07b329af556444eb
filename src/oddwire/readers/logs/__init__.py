"""Logs of sensors and servers."""
