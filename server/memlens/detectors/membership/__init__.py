"""Membership scores as pure functions of traces and masks, and their calibration."""
