"""The web console: a thin front over the Python API."""

DEFAULT_PORT = 8470
