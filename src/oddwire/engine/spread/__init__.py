"""Runs the stages over portions of the input, on this machine's cores or on a cluster."""
