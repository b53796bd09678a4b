"""What every front end asks.

A front end makes one `Environment`, and from it the `Projects` at the paths that it was given. Each
project has an `Analysis`, which examines documents with its detectors and gives verdicts.
`auditing.py` takes a whole workspace through them, and gathers the results in an `Audit`.
"""
