"""The local index of other people's code: its store, its search, and what a match means."""
