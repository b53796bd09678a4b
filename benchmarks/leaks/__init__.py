"""What `memlens leaks` finds in fine-tunes whose training data is known."""
