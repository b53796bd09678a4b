"""Declarations: comments that say that code came from elsewhere.

`cues.py` picks the few comments that are worth reading, and `passages.py` reads them. One may hold
a claim (`claims.py`), which is a sentence (`paragraphs.py`, `sentences.py`) whose origin
(`origins.py`) is a link (`links.py`) or a name (`naming.py`). Or it may hold a notice
(`notices.py`), which counts unless `ownership.py` finds it to be the project's own, by its files
(`project.py`) and its usual header (`survey.py`). `extent.py` gives the code that a comment covers.
Under a change, `novelty.py` keeps what is new, and `removals.py` finds what the change took away.
`linked.py` adds what an index knows of the file that a link leads to.
"""
