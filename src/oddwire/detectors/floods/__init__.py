"""Denial of service."""
