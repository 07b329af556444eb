"""All that is kept about one network."""
