"""From names to exact models on disk, and their downloads."""
