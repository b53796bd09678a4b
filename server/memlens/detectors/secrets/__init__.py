"""Secrets that the target writes out, and its references do not."""
