"""Turns tables into what models take: labels, features and matrices."""
