"""Errors, files, caching and progress, for every other part."""
