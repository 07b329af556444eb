"""Hosts that each stay under every count, and move together."""
