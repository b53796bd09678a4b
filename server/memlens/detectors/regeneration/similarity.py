"""How alike two function bodies are, in text and in structure. Each measure runs from 0 to 1."""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import Any

from rapidfuzz.distance import Levenshtein
from tree_sitter import Node

from memlens.detectors.regeneration.code import (
    Code,
    binding,
    is_leaf,
    names_in,
    parameter_name,
    parts,
    walk,
)
from memlens.findings.regeneration import Similarity

_MAX_TREE_NODES = 300  # the tree edit distance takes cubic time


def similarity(original: Code, written: Code) -> Similarity:
    left, right = (" ".join(code.tokens) for code in (original, written))
    shapes = _subtrees(original.body), _subtrees(written.body)
    longest = SequenceMatcher(None, left, right, autojunk=False).find_longest_match().size
    return Similarity(
        exact=left == right and shapes[0] == shapes[1],  # in Python, layout is part of the tree
        bleu=bleu(original, written),
        edit=Levenshtein.normalized_similarity(left, right),
        common_substring=longest / max(len(left), 1),
        syntax=_recall(*shapes),
        data_flow=_recall(_data_flow(original), _data_flow(written)),
        tree_edit=_tree_edit(original.body, written.body),
    )


def bleu(original: Code, written: Code) -> float:
    from sacrebleu.metrics.bleu import BLEU  # slow to import, and most runs never need it

    left, right = (" ".join(re.sub(r"\s", "_", t) for t in c.tokens) for c in (original, written))
    metric = BLEU(tokenize="none", effective_order=True)
    return min(1.0, metric.sentence_score(right, [left]).score / 100)


def _recall(wanted: Counter[Any], found: Counter[Any]) -> float:
    return (wanted & found).total() / wanted.total() if wanted else float(not found)


def _children(node: Node) -> list[Node]:
    return [] if is_leaf(node) else parts(node)


def _subtrees(root: Node) -> Counter[str]:
    """CodeBLEU's syntax match compares subtrees by their node types (arXiv 2009.10297)."""
    found: Counter[str] = Counter()

    def shape(node: Node) -> str:
        if not (children := _children(node)):
            return node.type
        spelt = f"({node.type} {' '.join(map(shape, children))})"
        found[spelt] += 1
        return spelt

    shape(root)
    return found


def _data_flow(code: Code) -> Counter[tuple[int, int]]:
    """Which variable is computed from which. Variables are numbered as they appear."""
    numbers = {parameter_name(parameter): n for n, parameter in enumerate(code.parameters)}
    edges: Counter[tuple[int, int]] = Counter()
    result = -1
    for node in walk(code.body):
        if bound := binding(node):
            sources = names_in(bound.value) + (list(bound.names) if bound.is_update else [])
            known = [numbers[name] for name in sources if name in numbers]
            for name in bound.names:
                target = numbers.setdefault(name, len(numbers))
                edges.update((target, source) for source in known or [target])
        elif node.type.startswith("return"):
            edges.update((result, numbers[name]) for name in names_in(node) if name in numbers)
    return edges


def _tree_edit(left: Node, right: Node) -> float | None:
    """TSED: one minus the tree edit distance over the size of the larger tree."""
    from apted import APTED
    from apted.helpers import Tree

    def tree(node: Node) -> Any:
        return Tree(node.type, *map(tree, _children(node)))

    size = max(sum(1 for _ in walk(root)) for root in (left, right))
    if size > _MAX_TREE_NODES:
        return None
    return max(0.0, 1 - float(APTED(tree(left), tree(right)).compute_edit_distance()) / size)
