"""What a fine-tune gives away of its training data."""
