"""Suricata and Snort rules and lists of indicators: their language, and the search for them."""
