"""Samples of functions that a model cannot have seen, for calibration."""
