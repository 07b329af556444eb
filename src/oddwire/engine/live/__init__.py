"""The two stages, run as time passes."""
