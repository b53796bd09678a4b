"""Package URLs, registries, archives, lock files and the starter list."""
