"""Scorers for rows, how they are fitted, and their files.

Libraries only fit. What they learn is copied into plain arrays, so judging rows needs NumPy alone and a model file
outlives the releases of the library that made it.
"""
