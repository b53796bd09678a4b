"""The detectors. Each has a folder, and none imports another."""
