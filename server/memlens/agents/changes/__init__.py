"""What an agent changed: a snapshot of its workspace, and the differences from that later."""
