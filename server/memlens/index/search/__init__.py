"""Finding the indexed code that a text has copied.

Code is compared as *shapes*: its tokens, without layout or comments, and with all plain names made
equal. Evidence is counted in *bits*: the less likely a token is in ordinary code, the more it means
that two texts both have it. A search has six stages.

1. `query` gives each token of the examined text its bits. They come from a fixed table of n-grams
   (`surprise`), and are cut for code that editors generate (`boilerplate`).
2. `candidates` looks up the hash of each run of shapes in the index. Hits that lie in step in one
   indexed text, and cover enough bits, make a *candidate*. This is the stage that a `Searcher`
   answers; the later ones read only the few texts that it names.
3. `pieces` aligns each candidate, the most promising first, and `scoring` adds up the bits of the
   alignment. A stretch of it that meets `scoring.THRESHOLDS` is a *piece*.
4. `matches` joins each indexed text's pieces, and gives every stretch of the examined text to the
   indexed text that explains it best. That is a *match*, which `stretches` cuts where its code lies
   far apart in the source. Its *holders* are all the indexed files that have most of it.
5. `signs` weighs what the two share that their task does not dictate, by a fixed table of common
   words (`vocabulary`). That tells a copy from a match that is only *similar*.
6. `origins` ranks the holders, to name the one that most likely wrote the code, and `licensing`
   reads the licence of those lines.

Code that no match explains is then searched for by its rare words: see `rewrites`.

`detectors/copies/matching.py` takes a document through these stages.
"""
