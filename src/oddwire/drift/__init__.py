"""Notices a lasting change in the traffic of a whole site."""
