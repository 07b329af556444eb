"""Threads incidents into campaigns: what marks a finding, what ties it to others, and the stories that result."""
