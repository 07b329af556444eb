"""Quinlan's C4.5, release 8: gain ratio, many-way splits, fractional rows for missing values, and pruning."""
