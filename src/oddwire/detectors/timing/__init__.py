"""Data carried in the gaps between packets."""
