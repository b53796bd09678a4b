"""How an index lies on disk, and reading and writing that.

An index is a folder. Its `catalog` is an SQLite file of sources, their files, and the files'
`texts`; equal files share one text. Beside it lie `segments`: sorted arrays of *postings*, each of
which says that some text has a run of shapes (see `fingerprints`) or a rare word (see `words`) with
a certain hash. `shards` works on them all together, and `families` makes the forks and versions of
one text count once. Segments can be made again from the catalog.

`reader` and `writer` are the two ways in, and `store` is all that a search asks of a reader.
`locking` keeps writers apart, `integrity` notices damage, `migrating` opens earlier formats, and
`versions` decides which source a newly added one replaces.
"""
