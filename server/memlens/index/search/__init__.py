"""Finding the indexed code that a text has copied."""
