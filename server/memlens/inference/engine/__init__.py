"""Inference. Only this package imports torch, and only the host process imports it."""
