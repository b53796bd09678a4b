"""Source text: decoding, positions and finding files."""
