"""How an index lies on disk, and reading and writing that.

An index is a folder. Its `catalog` is an SQLite file of sources, their files, and the files'
`texts`; equal files share one text. Beside it lie a few `segments`: sorted arrays of *postings*,
each of which says that some text has a run of shapes with a certain hash (see `fingerprints`).
Segments can be made again from the catalog.

`reader` and `writer` are the two ways in. `locking` keeps writers apart, `integrity` notices
damage, and `versions` decides which source a newly added one replaces.
"""
