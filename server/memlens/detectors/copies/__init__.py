"""Copies: lines that match an indexed source."""
