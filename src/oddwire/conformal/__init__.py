"""Turns strangeness into p-values, and p-values into decisions. Arrays in, arrays out."""
