"""An index behind an HTTP server, so that a team can share one.

The server only reads: it looks up hashes, and hands out stored texts and files by their ids. The
client does all of the search, with the code that searches a local index, so the findings are the
same and the audited text stays where it is.

- `protocol` has the messages and their limits.
- The server: `snapshots` keeps the index open as it changes, `snapshot` answers from one state of
  it, `admission` decides who is answered, and `server` is the HTTP application.
- The client: `client.ServedIndex` is a `Store`, which asks through a `connection`.
"""
