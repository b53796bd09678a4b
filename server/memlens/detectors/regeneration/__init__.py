"""Whether a model can write a function's logic back, in the same words or in others."""
