"""How much each token of a function counts towards a score, and why."""
