"""The compiled path from a capture's bytes to flow columns."""
