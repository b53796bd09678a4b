"""Compiling ScanCode's licence data into the tables that memlens ships.

This runs when memlens is built. The data is 39,000 files, which take 180 MB of disk and many
seconds to read. The tables are a few files, and are mapped into memory at once.
"""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from memlens.licences.rulebook import RULE, Kind
from memlens.licences.words import SHORT_RULE_WORDS, run_hashes, shingles, words_of

_Fields = dict[str, Any]
_FRONT_MATTER = re.compile(r"\s*---+ *\n(.*?)^---+ *$\n?(.*)", re.DOTALL | re.MULTILINE)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_KINDS = {
    "is_false_positive": Kind.FALSE_POSITIVE,
    "is_license_text": Kind.TEXT,
    "is_license_notice": Kind.NOTICE,
    "is_license_tag": Kind.TAG,
    "is_license_reference": Kind.REFERENCE,
}
_CREDIT = """\
These tables are compiled from ScanCode's licence data (the package licensedcode-data).
Copyright (c) nexB Inc. and others. SPDX-License-Identifier: CC-BY-4.0
https://creativecommons.org/licenses/by/4.0/legalcode
Its rules were changed into numbered words, and its notes and deprecated rules were left out.
"""


def compile_tables(data: Path, target: Path) -> None:
    """Read the folder that has `licenses` and `rules`, and write the tables to `target`."""
    licences = list(_documents(data / "licenses", "*.LICENSE"))
    current = [(fields, text) for fields, text in licences if "spdx_license_key" in fields]
    ids = {fields["key"]: fields["spdx_license_key"] for fields, _ in current}
    rules = [
        (fields | {"license_expression": fields["key"], "is_license_text": "yes"}, text)
        for fields, text in current
    ]
    rules += _documents(data / "rules", "*.RULE")
    target.mkdir(parents=True, exist_ok=True)
    _write_catalog(current, ids, target)
    _write_rules([rule for rule in rules if _is_usable(rule[0])], ids, target)
    (target / "NOTICE").write_text(_CREDIT, "utf-8")


def _documents(folder: Path, pattern: str) -> Iterator[tuple[_Fields, str]]:
    for path in sorted(folder.glob(pattern)):
        parts = _FRONT_MATTER.match(path.read_text("utf-8"))
        if parts is None:
            raise ValueError(f"{path} has no front matter.")
        yield yaml.load(parts[1], _LOADER), parts[2].strip("\n")


def _is_usable(rule: _Fields) -> bool:
    """Clues and introductions, such as "licensed under", name no licence."""
    return "is_deprecated" not in rule and any(kind in rule for kind in _KINDS)


def _write_catalog(licences: list[tuple[_Fields, str]], ids: dict[str, str], target: Path) -> None:
    rows = {
        fields["spdx_license_key"]: {
            "category": fields["category"],
            "is_exception": "is_exception" in fields,
            "aliases": fields.get("other_spdx_license_keys", []),
            "replacement": _as_spdx(" WITH ".join(fields.get("replaced_by", [])), ids),
        }
        for fields, _ in licences
    }
    (target / "catalog.json").write_text(json.dumps(rows), "utf-8")
    with zipfile.ZipFile(target / "texts.zip", "w") as archive:
        for fields, text in licences:
            if text and "is_generic" not in fields:
                member = zipfile.ZipInfo(fields["spdx_license_key"])
                archive.writestr(member, text, zipfile.ZIP_DEFLATED)


def _write_rules(rules: list[tuple[_Fields, str]], ids: dict[str, str], target: Path) -> None:
    vocabulary = {"": 0}  # the first id stands for every word that no rule has
    meanings: dict[tuple[str, ...], int] = {}
    rows, every_id, every_required, seen = [], list[int](), list[bool](), set()
    # Of rules with the same words, the most relevant is kept, and a licence before a false one.
    rules.sort(key=lambda rule: ("is_false_positive" in rule[0], -_relevance(rule[0])))
    for fields, text in rules:
        spellings, required = _marked_words(text)
        word_ids = tuple(vocabulary.setdefault(word, len(vocabulary)) for word in spellings)
        if not word_ids or word_ids in seen:
            continue
        seen.add(word_ids)
        expression = _as_spdx(fields.get("license_expression", ""), ids)
        meaning = expression, *fields.get("referenced_filenames", ())
        is_exact = "is_continuous" in fields or "is_false_positive" in fields
        rows.append(
            (
                len(every_id),
                len(word_ids),
                len(set(shingles(np.array(word_ids, np.uint16)).tolist())),
                meanings.setdefault(meaning, len(meanings)),
                next(kind for flag, kind in _KINDS.items() if flag in fields),
                _relevance(fields),
                100 if is_exact else float(fields.get("minimum_coverage", 0)),
            )
        )
        every_id += word_ids
        every_required += required
    table, words = np.array(rows, RULE), np.array(every_id, np.uint16)
    arrays = {"rules": table, "words": words, "required": np.array(every_required, bool)}
    for name, array in (arrays | _lookup_tables(table, words)).items():
        np.save(target / f"{name}.npy", array)
    (target / "vocabulary.txt").write_text("\n".join(vocabulary), "utf-8")
    (target / "meanings.json").write_text(json.dumps(list(meanings)), "utf-8")


def _relevance(rule: _Fields) -> int:
    return int(float(rule.get("relevance", 100)))


def _marked_words(text: str) -> tuple[list[str], list[bool]]:
    """Give a rule's words, and whether each is in a {{phrase}} that a match must have."""
    spellings, required = list[str](), list[bool]()
    for number, part in enumerate(re.split(r"\{\{(.*?)\}\}", text, flags=re.DOTALL)):
        words = [word.spelling for word in words_of(part)]
        spellings += words
        required += [number % 2 == 1] * len(words)
    return spellings, required


def _as_spdx(expression: str, ids: dict[str, str]) -> str:
    def spelled(key: re.Match[str]) -> str:
        if key[0].upper() in ("AND", "OR", "WITH"):
            return key[0].upper()
        return ids.get(key[0].lower(), f"LicenseRef-scancode-{key[0]}")

    return " ".join(re.sub(r"[^\s()]+", spelled, expression).split())


def _lookup_tables(rules: Any, words: Any) -> dict[str, Any]:
    """Index the short rules by the hash of all their words, and the others by their shingles."""
    short, postings = [], []
    for number, (start, size) in enumerate(rules[["start", "size"]].tolist()):
        ids = words[start : start + size]
        if size <= SHORT_RULE_WORDS:
            short.append((run_hashes(ids, size)[0], number))
        else:
            postings.append(np.unique(shingles(ids)).astype(np.uint64) << 16 | number)
    pairs = np.sort(np.concatenate(postings))
    keys, starts = np.unique((pairs >> 16).astype(np.uint32), return_index=True)
    short.sort()
    return {
        "short_hashes": np.array([digest for digest, _ in short], np.uint64),
        "short_rules": np.array([number for _, number in short], np.uint16),
        "shingles": keys,
        "posting_starts": np.append(starts, len(pairs)).astype(np.uint32),
        "postings": pairs.astype(np.uint16),
    }
