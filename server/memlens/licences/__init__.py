"""Reading licences, and judging them. Nothing here knows of the index.

`reader.py` gives the licence of some lines of a file. It asks `in_file.py` what the file itself
says, `reuse.py` what REUSE files say, and `inherited.py` what licence files and manifests say.
All of them read legal text with `prose.py`, which finds ScanCode's rules in it (`matching.py`), and
then looks at the words that no rule explains (`unexplained.py`). `policy.py` judges the result.
"""
