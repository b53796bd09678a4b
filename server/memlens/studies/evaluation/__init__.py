"""Labelled functions in, and how well each method tells them apart out."""
