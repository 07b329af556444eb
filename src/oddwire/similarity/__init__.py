"""Distances between strings of bytes or tokens, and clustering by them."""
