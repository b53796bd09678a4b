"""`memlens mcp`: tools with which an agent checks its own code. None of them accepts a finding."""
