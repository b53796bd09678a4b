"""The hook for coding agents: how long it takes, and how often it speaks for nothing."""
