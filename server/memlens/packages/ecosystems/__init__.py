"""One module for each package manager: what its files name, and which registries its user has."""
