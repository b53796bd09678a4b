"""Code that says little about who wrote it, though the table of n-grams finds it surprising."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.fingerprints import Hashes, distinct, gram_hashes
from memlens.syntax.tokens import NAME, Codes, Tokens, shapes, tokenize

# A run of this many shapes is boilerplate if a template has it. A shorter one is in any code.
_RUN_TOKENS = 10
# An enumeration's entry has at most this many tokens.
_MAX_ENTRY_TOKENS = 8
# Its value has at most this many characters. A longer one was chosen, and not counted.
_MAX_VALUE_CHARACTERS = 6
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
private System.ComponentModel.IContainer a = null; protected override void Dispose(bool a) { if (
base.Dispose(a); } private void A() { System.ComponentModel.ComponentResourceManager a =
    new System.ComponentModel.ComponentResourceManager(typeof(A));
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


def is_boilerplate(text_shapes: Codes) -> NDArray[np.bool_]:
    """Say of each shape whether it is in a run that a template has."""
    hashes, known = gram_hashes(text_shapes, _RUN_TOKENS), _template_hashes()
    starts = np.flatnonzero(known.take(np.searchsorted(known, hashes), mode="clip") == hashes)
    is_inside = np.zeros(len(text_shapes), bool)
    is_inside[starts[:, None] + np.arange(_RUN_TOKENS)] = True
    return is_inside


def enumeration_entries(tokens: Tokens) -> NDArray[np.int64]:
    """Number the entries of lists like `A = 1, B = 2`. Give each token's entry, or 0.

    The text is cut after each literal. A stretch is an entry if it is short, ends in a short value
    after a name, `=` or `:`, and follows another such stretch of the same length.
    """
    literals = np.flatnonzero(tokens.is_literal)
    sizes, before = np.diff(literals, prepend=-1), tokens.codes[literals - 1]
    is_entry = (
        ((before >= NAME) | (before[:, None] == _assigning_codes()).any(axis=1))
        & (sizes <= _MAX_ENTRY_TOKENS)
        & (tokens.ends[literals] - tokens.starts[literals] <= _MAX_VALUE_CHARACTERS)
    )
    is_entry &= np.append(False, is_entry[:-1] & (sizes[1:] == sizes[:-1]))[: len(literals)]
    numbers = np.repeat(np.where(is_entry, np.cumsum(is_entry), 0), sizes)
    return np.append(numbers, np.zeros(len(tokens.codes) - len(numbers), np.int64))


@cache
def _assigning_codes() -> Codes:
    return tokenize("= : =>", "c").codes


@cache
def _template_hashes() -> Hashes:
    return distinct(gram_hashes(shapes(tokenize(_TEMPLATES, "java").codes), _RUN_TOKENS))
