"""The perturbation test (arXiv 2604.13997): a model that recites gets worse at small changes."""
