"""The control for age: functions as old as Pythia's training code, which it was not trained on."""

import re
from pathlib import Path
from statistics import fmean

from benchmarks.published import pile_test_files
from memlens.detectors.membership.samples.duplicates import DuplicateIndex
from memlens.detectors.membership.samples.sampling import Specimen, sample, scorable_units
from memlens.source.decoding import normalize
from memlens.source.jsonl import read_rows
from memlens.syntax.languages import detect_language
from memlens.syntax.parsing import parse_bytes

MAX_OVERLAP = 0.7  # the share of a file's 7-grams that also occur in the training split
_PER_FILE = 10
# The files have no names, so a language is told by a telltale line and a clean parse.
_TELLTALES = {
    "file.py": r"^\s*def \w+\(.*\):\s*$",
    "file.go": r"^package \w+\s*$",
    "file.js": r"\bfunction\b|=>",
    "file.c": r"^#\s*include\s*[<\"]",
}
_BEYOND_C = r"::|\btemplate\s*<|^\s*(?:class|namespace|@\w+|#import) "


def draw_same_age(max_characters: int) -> list[Specimen]:
    """Each file stands for a project."""
    drawn, known = [], DuplicateIndex()
    halves = (read_rows(path, dict) for path in pile_test_files())
    for number, (one, other) in enumerate(zip(*halves, strict=True)):
        marks = zip(one["ngram_inclusion"], other["ngram_inclusion"], strict=True)
        text = normalize(one["original"])
        if fmean([any(pair) for pair in marks] or [1]) <= MAX_OVERLAP and (name := _name(text)):
            functions = (f for f in scorable_units(name, text) if len(f.text) <= max_characters)
            specimens = [Specimen(f"file {number}", Path(name), f) for f in functions]
            drawn += sample(specimens, _PER_FILE, known)
    return drawn


def _name(text: str) -> str | None:
    for name, telltale in _TELLTALES.items():
        language = detect_language(name, text)
        if language is None or not re.search(telltale, text, re.MULTILINE):
            continue
        if language.name == "c":  # macros keep much real C from parsing cleanly
            return None if re.search(_BEYOND_C, text, re.MULTILINE) else name
        if not parse_bytes(language, text.encode()).root_node.has_error:
            return name
    return None
