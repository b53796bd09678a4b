"""Findings, their evidence, the rule table, and acceptance."""
