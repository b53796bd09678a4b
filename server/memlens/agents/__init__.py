"""The front ends for coding agents: hooks, and an MCP server.

Both ask an `Analysis` about what an agent changed. They differ from a person's audit in two ways.
Code is judged by the settings and decisions from before the agent began, so that it cannot approve
itself. And all that they say is read by a model, so they never pass on a source's text.
"""
