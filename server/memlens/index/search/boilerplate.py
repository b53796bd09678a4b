"""Code that says little about who wrote it, though the table of n-grams finds it surprising."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.fingerprints import Hashes, gram_hashes
from memlens.syntax.tokens import NAME, Codes, Tokens, shapes, tokenize

_RUN = 10  # tokens; a shorter run of these is in all kinds of code
_ENTRY, _SMALL = 8, 6  # the most tokens of an enumeration's entry, and characters of its value
# What editors generate and languages prescribe. Any plain name stands for every other.
_TEMPLATES = """
@Override public boolean equals(A a) { if (this == a) return true;
    if (a == null || a() != a.getClass()) return false; A a = (A) a; return A.equals(a, a
@Override public boolean equals(A a) { if (this == a) { return true; }
    if (a == null || a() != a.getClass()) { return false; } A a = (A) a; return A.equals(a, a
@Override public boolean equals(A a) { if (this == a) return true; if (a == null) return false;
    if (a() != a.getClass()) return false; A a = (A) a;
@Override public boolean equals(A a) { if (this == a) return true;
    if (!(a instanceof A)) return false; A a = (A) a;
@Override public boolean equals(A a) { if (this == a) { return true; }
    if (!(a instanceof A)) { return false; } A a = (A) a;
if (this == a) return true; if (!(a instanceof A a)) return false; return
@Override public int hashCode() { final int a = 31; int a = 1;
    a = a * a + ((a == null) ? 0 : a.hashCode()); return a; }
@Override public int hashCode() { int a = a.hashCode(); a = 31 * a + a.hashCode();
    a = 31 * a + (a != null ? a.hashCode() : 0); return a; }

public void Dispose() { Dispose(true); GC.SuppressFinalize(this); }
protected virtual void Dispose(bool a) { if (!a) { if (a) { a.Dispose(); } a = true; } }
protected override void Dispose(bool a) { if (a && (a != null)) { a.Dispose(); } base.Dispose(a); }
public override bool Equals(object a) { if (A(null, a)) return false; if (A(this, a)) return true;
    if (a.GetType() != this.GetType()) return false; return A((A) a); }

impl PartialOrd for A {
    fn partial_cmp(&self, a: &Self) -> Option<Ordering> { Some(self.cmp(a)) } }
impl std::fmt::Display for A {
    fn fmt(&self, a: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { write!(a,
impl fmt::Display for A { fn fmt(&self, a: &mut fmt::Formatter<'_>) -> fmt::Result { write!(a,

def __eq__(self, a): if not isinstance(a, A): return NotImplemented return self
def __ne__(self, a): a = self.__eq__(a) if a is NotImplemented: return a return not a

func (a A) Len() int { return len(a) } func (a A) Swap(a, a int) { a[a], a[a] = a[a], a[a] }
    func (a A) Less(a, a int) bool { return a[a]
"""


def is_boilerplate(own: Codes) -> NDArray[np.bool_]:
    """Say of each shape whether it is in a run that a template has."""
    hashes, known, inside = gram_hashes(own, _RUN), _runs(), np.zeros(len(own), bool)
    starts = np.flatnonzero(known[np.searchsorted(known, hashes) % len(known)] == hashes)
    inside[starts[:, None] + np.arange(_RUN)] = True
    return inside


def enumerated(tokens: Tokens) -> NDArray[np.int64]:
    """Number the entries of lists like `A = 1, B = 2`. Give each token's entry, or 0."""
    ends = np.flatnonzero(tokens.is_literal)
    sizes, before = np.diff(ends, prepend=-1), tokens.codes[ends - 1]
    is_entry = (before >= NAME) | (before == tokenize("=", "c").codes[0])
    is_entry &= (sizes <= _ENTRY) & (tokens.ends[ends] - tokens.starts[ends] <= _SMALL)
    is_entry &= np.append(False, is_entry[:-1] & (sizes[1:] == sizes[:-1]))[: len(ends)]
    numbers = np.repeat(np.cumsum(is_entry) * is_entry, sizes)
    return np.pad(numbers, (0, len(tokens.codes) - len(numbers)))


@cache
def _runs() -> Hashes:
    return np.unique(gram_hashes(shapes(tokenize(_TEMPLATES, "java").codes), _RUN))
