"""The flows that a site has seen, in Parquet."""
