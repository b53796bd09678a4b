"""Findings on whole real projects, as a reviewer would judge them."""
