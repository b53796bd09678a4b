"""The labels. All are model-labelled, each by one reader who saw no score.

- `matches.tsv`: whether the two texts of a match are a `copy`, `generated` by one tool, shared
  `data` or an `idiom`.
- `declared.tsv`: whether a `declared` finding is `real` or `false`.
- `declarations.tsv`: declared copies that a reader found in the projects without memlens.
- `peers.tsv`: as `matches.tsv`, for a sample of what other tools report.
"""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path

from benchmarks.real.audits import Found

MATCHES, DECLARED, DECLARATIONS = "matches.tsv", "declared.tsv", "declarations.tsv"
PEERS = "peers.tsv"
# A label holds for a finding whose lines differ a little: the two share this much of the longer.
_SAME_SHARE = 0.7


@cache
def labels(name: str) -> dict[tuple[str, str], dict[Found, str]]:
    """Read a file of labels, by project and path."""
    by_file: dict[tuple[str, str], dict[Found, str]] = defaultdict(dict)
    with (Path(__file__).parent / name).open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    for project, path, first, last, source, source_path, label, *_ in rows:
        found = Found(project, path, int(first), int(last), source, source_path)
        by_file[project, path][found] = label
    return by_file


def shared_lines(one: Found, other: Found) -> int:
    if (one.project, one.path) != (other.project, other.path):
        return 0
    return max(min(one.last, other.last) - max(one.first, other.first) + 1, 0)


def is_same_match(one: Found, other: Found) -> bool:
    longer = max(found.last - found.first + 1 for found in (one, other))
    is_same_source = (one.source, one.source_path) == (other.source, other.source_path)
    return is_same_source and shared_lines(one, other) >= _SAME_SHARE * longer


def label_of(found: Found, name: str) -> str | None:
    in_file = labels(name)[found.project, found.path]
    like = (label for other, label in in_file.items() if is_same_match(found, other))
    return in_file.get(found) or next(like, None)
