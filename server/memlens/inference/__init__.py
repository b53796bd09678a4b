"""Running models: in a local host or on a cluster, behind a cache."""
