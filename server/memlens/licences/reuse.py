"""What REUSE.toml and .reuse/dep5 say of a file, by version 3.3 of the REUSE specification."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from email.parser import HeaderParser
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

import msgspec

from memlens.licences.expressions import joined
from memlens.licences.filenames import DEP5, REUSE_TOML
from memlens.licences.licence import UNKNOWN, Statement
from memlens.licences.names import tag_value
from memlens.licences.tree import SourceTree, folders_above

Precedence = Literal["closest", "aggregate", "override"]
_GLOB_PART = re.compile(r"\\.|\*\*/|\*\*|.", re.DOTALL)
_GLOB_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


class _Table(msgspec.Struct):
    """One of REUSE.toml's [[annotations]]."""

    path: str | list[str]
    precedence: Precedence = "closest"
    licences: str | list[str] = msgspec.field(default_factory=list, name="SPDX-License-Identifier")
    copyrights: str | list[str] = msgspec.field(default_factory=list, name="SPDX-FileCopyrightText")


@dataclass(frozen=True)
class Annotation:
    """What one REUSE file says of a path."""

    precedence: Precedence
    statement: Statement | None
    copyrights: tuple[str, ...] = ()
    pattern: str = ""  # that matched, from the tree's root


def annotations_of(tree: SourceTree, path: str) -> list[Annotation]:
    """Give those that count, the closest first. An override hides all that are closer."""
    found = []
    for folder in reversed([*folders_above(path)]):
        for file, read in ((folder + REUSE_TOML, _in_toml), (folder + DEP5, _in_dep5)):
            if file in tree and (annotation := read(file, tree.read(file), path[len(folder) :])):
                found.append(replace(annotation, pattern=folder + annotation.pattern))
        if found and found[-1].precedence == "override":
            break
    return found[::-1]


def _in_toml(file: str, text: str, path: str) -> Annotation | None:
    tables = _tables(text)
    if tables is None:
        return Annotation("closest", Statement(UNKNOWN, f"{file} is not valid"))
    for table in reversed(tables):
        for pattern in _listed(table.path):
            if _glob(pattern).fullmatch(path):
                statement = _statement(file, _listed(table.licences))
                copyrights = tuple(map(_as_notice, _listed(table.copyrights)))
                return Annotation(table.precedence, statement, copyrights, pattern)
    return None


@lru_cache(maxsize=16)
def _tables(text: str) -> list[_Table] | None:
    try:
        return msgspec.convert(tomllib.loads(text).get("annotations", []), list[_Table])
    except (tomllib.TOMLDecodeError, msgspec.ValidationError):
        return None


def _glob(pattern: str) -> re.Pattern[str]:
    parts = _GLOB_PART.findall(re.sub(r"\*{3,}", "**", pattern.removeprefix("./")))
    return re.compile("".join(_GLOB_MEANINGS.get(part) or re.escape(part[-1]) for part in parts))


def _in_dep5(file: str, text: str, path: str) -> Annotation | None:
    """The last paragraph that matches applies, beside what the file itself says."""
    for paragraph in reversed([*dep5_paragraphs(text)]):
        for pattern in paragraph["files"].split():
            if fnmatchcase(path, pattern.removeprefix("./").replace("[", "[[]")):
                name = paragraph.get("license", "").partition("\n")[0].strip()
                lines = paragraph.get("copyright", "").split("\n")
                copyrights = tuple(_as_notice(line) for line in lines if line.strip())
                return Annotation("aggregate", _statement(file, [name]), copyrights, pattern)
    return None


def dep5_paragraphs(text: str) -> Iterator[dict[str, str]]:
    """Give the fields of each paragraph that has `Files`, with their names in lower case."""
    for paragraph in re.split(r"\n[ \t]*\n", re.sub(r"(?m)^#.*\n", "", text)):
        fields = {k.lower(): v for k, v in HeaderParser().parsestr(paragraph.lstrip()).items()}
        if "files" in fields:
            yield fields


def _statement(file: str, written: list[str]) -> Statement | None:
    values = [tag_value(value) or UNKNOWN for value in written]
    if UNKNOWN in values:
        return Statement(UNKNOWN, f"{file} gives a licence that memlens cannot read")
    return Statement(joined("AND", values), file) if values else None


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _as_notice(holder: str) -> str:
    holder = " ".join(holder.split())
    return holder if re.match(r"(?i)copyright|©|\(c\)|SPDX-", holder) else f"Copyright {holder}"
