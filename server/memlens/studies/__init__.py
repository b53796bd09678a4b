"""Measurements of methods and of benchmarks, which raise no findings."""
