"""Measures models against labels: on a test table, or fold by fold."""
