"""The languages that memlens reads by patterns alone. Each is one `Row`, in one of these tables.

They are searched for copies and attributed like the rest, but no model reads them. Indexes and
baselines store their tokens, so a change to how a row is tokenized needs a new version of both.
"""

from memlens.syntax.grammarless import braces, functional, scientific, scripts, worded

ROWS = {
    row.name: row
    for table in (braces, scripts, scientific, functional, worded)
    for row in table.ROWS
}
