"""Putting sources into an index, and carrying them to another.

`building` adds packages. `refreshing` and `importing` choose packages for it: the sources that an
index has in an outdated form, and those in a file that `exporting` wrote.
"""
