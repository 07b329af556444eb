"""Attacks in DNS look-ups."""
