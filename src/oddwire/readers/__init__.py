"""One module for each input format. Each recognises its content and yields batches of tables."""
