"""Models of samples: payloads, files and traces. They are calibrated, stored and judged like those of tables."""
