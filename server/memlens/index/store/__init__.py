"""How an index lies on disk, and reading and writing that."""
