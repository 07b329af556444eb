"""Numba kernels that turn packets into events, and try rules on them. They compile only when rules are given."""
