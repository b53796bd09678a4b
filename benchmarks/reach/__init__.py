"""How far the index reaches: its lists, its size, its languages, rewrites, and serving it."""
