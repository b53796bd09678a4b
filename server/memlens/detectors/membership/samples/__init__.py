"""Samples of code that no model has seen, which calibrations are made from."""
