"""Password guessing and spraying."""
