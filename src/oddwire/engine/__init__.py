"""Runs readers, detectors and grouping over the inputs."""
