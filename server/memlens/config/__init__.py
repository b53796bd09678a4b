"""Settings and model profiles."""
