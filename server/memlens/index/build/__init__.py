"""Putting sources into an index, and carrying them to another."""
