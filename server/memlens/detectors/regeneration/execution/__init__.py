"""Running two functions on the same inputs, always inside a sandbox."""
