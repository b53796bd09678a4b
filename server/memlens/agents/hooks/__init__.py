"""`memlens hook`: one core, and an adapter for each agent.

An adapter turns the agent's JSON into an `Event`, and an `Answer` into its JSON. Each event is a
new process, so the core keeps a `Session` on disk:

1. At a prompt it takes a snapshot of the workspace.
2. After a tool it checks what that wrote, and tells the agent of each finding once. The finding
   becomes a `Claim`, by which another agent in the same repository knows that it is not its own.
3. At a stop it checks all that differs from the snapshot. A warning holds the agent until its code
   is gone, whatever else has changed, and after three holds the person is told.
"""
