"""Declarations: comments that say that code came from elsewhere."""
