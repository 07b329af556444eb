"""Attacks in URLs."""
