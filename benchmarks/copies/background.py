"""Make the shipped table of n-grams from the tuning half. It holds hashes and counts, no code."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.copies.corpus import indexed, unseen
from memlens.index.search.surprise import MOST_BITS, ORDERS, STEPS_A_BIT, TABLE, keys_of
from memlens.syntax.languages import TITLES
from memlens.syntax.tokens import NAME, Codes, shapes, tokenize

_TOKENS_A_PROJECT, _TOKENS_A_FILE = 200_000, 4_000
# An n-gram of fewer projects may be one's own, and not an idiom.
_PROJECTS = 3
Counts = NDArray[np.float64]


def _projects() -> Iterator[tuple[str, Codes]]:
    for language in TITLES:
        for _, files in indexed("tuning", language):
            own = [file.codes()[:_TOKENS_A_FILE] for file in files[:400]]
            yield language, np.concatenate(own)[:_TOKENS_A_PROJECT]
    recent = defaultdict(list)
    for text in unseen("tuning"):
        recent[text.language].append(tokenize(text.text, text.language).codes[:_TOKENS_A_FILE])
    yield from ((name, np.concatenate(own)[:_TOKENS_A_PROJECT]) for name, own in recent.items())


def _steps(shares: Counts) -> NDArray[np.uint8]:
    bits = np.clip(-np.log2(np.maximum(shares, 1e-9)), 0, MOST_BITS)
    return np.asarray(np.round(bits * STEPS_A_BIT), np.uint8)


def _alone(projects: list[tuple[str, Codes]]) -> tuple[Counts, Counts]:
    """Give each shape's and each spelling's share, in the language where it is commonest."""
    of_shapes, of_codes = np.zeros(NAME + 1), np.zeros(2 * NAME)
    for language in dict(projects):
        counts = np.array(
            [np.bincount(c, minlength=2 * NAME) for n, c in projects if n == language]
        )
        total = counts.sum(axis=0) * ((counts > 0).sum(axis=0) > 1)
        of_shapes = np.maximum(
            of_shapes, np.append(total[:NAME], counts[:, NAME:].sum()) / counts.sum()
        )
        halves = total.reshape(2, NAME) / counts.sum(axis=0).reshape(2, NAME).sum(axis=1)[:, None]
        of_codes = np.maximum(of_codes, halves.ravel())
    return of_shapes, of_codes


def _grams(every: list[Codes], order: int, least: int) -> tuple[NDArray[np.uint32], Counts]:
    """Give the n-grams of several projects, and each one's share of what follows its context."""
    grams, contexts = (
        [keys_of(own, order) for own in every],
        [keys_of(o[:-1], order - 1) for o in every],
    )
    spread = np.unique(np.concatenate([np.unique(own) for own in grams]), return_counts=True)[1]
    keys, first, counts = np.unique(np.concatenate(grams), return_index=True, return_counts=True)
    _, which, totals = np.unique(np.concatenate(contexts), return_inverse=True, return_counts=True)
    is_kept = spread >= least
    return keys[is_kept], ((counts - 0.5) / totals[which[first]])[is_kept]


def write_table(table: Path, projects: list[tuple[str, Codes]], least: int = _PROJECTS) -> None:
    """Count these projects, each with its language. Keep the n-grams that `least` of them have."""
    of_shapes, of_codes = _alone(projects)
    found = [_grams([shapes(codes) for _, codes in projects], order, least) for order in ORDERS]
    keys, shares = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(keys)
    np.savez_compressed(
        table,
        key_steps=np.diff(keys[order], prepend=np.uint32(0)),
        grams=_steps(shares[order]),
        shapes=_steps(of_shapes),
        codes=_steps(of_codes),
    )
    tokens = sum(len(codes) for _, codes in projects)
    print(f"{len(keys):,} n-grams, from {tokens:,} tokens of {len(projects)} projects.")


if __name__ == "__main__":
    write_table(TABLE, list(_projects()))
