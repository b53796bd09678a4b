"""Syntax trees, the functions in them, and what each character is."""
