"""Decoys and honeypots: whoever touches one had no business there."""
