"""The index of other people's code.

`build/` puts sources into an index, `store/` is how they lie on disk, and `search/` finds the
indexed code that a text has copied. The rest of memlens reads an index through `searcher.Searcher`,
and through the files and sources that a search hands back.
"""
