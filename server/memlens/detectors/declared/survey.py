"""A project's usual header, from a sample of its files. The sample is the same for every audit."""

import os
import posixpath
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from memlens.detectors.declared.blocks import blocks_of
from memlens.detectors.declared.cues import commented_text
from memlens.detectors.declared.holders import Holder
from memlens.detectors.declared.notices import Notice, notice_in
from memlens.source.vendoring import vendored
from memlens.syntax.languages import detect_language, is_source

# Enough to tell a share of a tenth from one of a hundredth.
_SAMPLED_FILES = 150
# A header lies within so many bytes of a file's start.
_HEADER_BYTES = 3_000
# A holder or a revision mark is usual in this share of the files.
_USUAL_SHARE = 0.08
# And in no fewer files than this.
_MIN_USUAL_FILES = 2
# So many files are a custom, in a project of any size.
_MANY_FILES = 12
# Fewer must be this share of all.
_SMALL_PROJECT_SHARE = 1 / 3
# A holder whose files lie in a folder with less of the project wrote only that part.
_MIN_SPREAD = 0.5
# With no licence file, a licence is the project's if more than this share of its files state it.
_LICENCE_SHARE = 2 / 3
# A header in this share of the files is in nearly all.
_NEARLY_ALL = 0.8
# Contributors sign their own files, if this share of all files has a person's copyright.
_SIGNED_SHARE = 0.4
# The licences of so many different wordings are read.
_READ_WORDINGS = 8
# What is in this share of a project's source files is its own, whatever name is on it.
_LARGE_SHARE = 0.2
# In a small project, one library may be such a share. It has fewer files than this.
_MIN_LARGE_FILES = 40
# Folders in which projects keep stand-ins for what a system lacks, which are mostly others' code.
_STAND_INS = re.compile(r"(?i)(?:^|/)(?:[\w-]*compat|missing|polyfills?|shims?|gnulib)/")
_SIGNATURE = re.compile(r"\b(?i:authors?:|by) +[A-Z]")


def is_set_apart(path: str) -> bool:
    """Whether a file lies where projects keep other people's code."""
    return bool(_STAND_INS.search(path) or vendored(path))


def is_a_large_share(files: float, total: int) -> bool:
    return files >= max(_MIN_LARGE_FILES, _LARGE_SHARE * total)


class Survey:
    """What the headers of a project's files have in common."""

    def __init__(self, root: Path, paths: Sequence[str]) -> None:
        self._paths = paths
        self._headers: dict[str, Notice] = {}
        for path in sorted(paths, key=lambda path: zlib.crc32(os.fsencode(path))):
            if len(self._headers) == _SAMPLED_FILES:
                break
            if is_source(path) and not is_set_apart(path) and (header := _header_of(root / path)):
                self._headers[path] = header

    def is_usual_holder(self, holder: Holder) -> bool:
        """Whether it holds a good part of the project, as far as a small one can show that."""
        return self._files_of(holder) >= min(_MANY_FILES, _SMALL_PROJECT_SHARE * len(self._headers))

    def is_holder_of_many(self, holder: Holder) -> bool:
        return self._files_of(holder) >= _MANY_FILES

    def has_holder(self, holder: Holder) -> bool:
        return any(key in self._files_by_holder for key in holder.keys)

    def is_widespread_holder(self, holder: Holder) -> bool:
        """Whether it is in a large share of the files, even if they are all in one folder."""
        return any(self._is_widespread(len(self._files_by_holder.get(k, ()))) for k in holder.keys)

    def is_widespread_licence(self, expression: str) -> bool:
        return self._is_widespread(self._licences[expression])

    @cached_property
    def has_signed_dedications(self) -> bool:
        """Whether in a large share of the files, an author gives the code to the public domain."""
        given = (h for h in self._headers.values() if "public domain" in h.wording.lower())
        return self._is_widespread(sum(bool(_SIGNATURE.search(h.text)) for h in given))

    def _is_widespread(self, sampled: int) -> bool:
        if sampled < _MANY_FILES:
            return False
        return is_a_large_share(self._sources * sampled / len(self._headers), self._sources)

    @cached_property
    def _sources(self) -> int:
        return sum(is_source(path) and not is_set_apart(path) for path in self._paths)

    def _files_of(self, holder: Holder) -> int:
        return max((self._usual_holders.get(key, -1) for key in holder.keys), default=-1)

    def is_boilerplate(self, notice: Notice) -> bool:
        """Whether it is worded as many headers are, and they have no one holder that it lacks."""
        words = notice.wording.split()
        alike = [h for h in self._headers.values() if h.wording.split() == words]
        if len(alike) < _MANY_FILES:
            return False
        holders = Counter(key for h in alike for key in {o.keys for o in h.holders})
        return 0 < max(holders.values(), default=0) < _LICENCE_SHARE * len(alike)

    def never_says(self, holder: Holder) -> bool:
        """Whether nearly all files have a header, and hardly any has this holder's words."""
        headers = [header for header in self._headers.values() if header.wording]
        saying = sum(any(not h.keys for h in header.holders) for header in headers)
        is_custom = len(headers) >= max(_MANY_FILES, _NEARLY_ALL * len(self._headers))
        return is_custom and "author" in holder.name.lower() and not self._is_usual(saying)

    def is_usual_mark(self, keyword: str) -> bool:
        marks = (header.revision_mark for header in self._headers.values())
        return self._is_usual(sum(mark[1] == keyword for mark in marks if mark))

    def is_usual_licence(self, expression: str) -> bool:
        """Whether it is one of those that the project's headers often give."""
        return self._is_usual(self._licences[expression])

    def has_licence(self, expression: str) -> bool:
        return self._licences[expression] >= _MIN_USUAL_FILES

    def is_prevailing_licence(self, expression: str) -> bool:
        files = self._licences[expression]
        # In a large project, many files have no header at all.
        is_large = files >= max(_MANY_FILES, _SMALL_PROJECT_SHARE * len(self._headers))
        voters = self._licences.total() if is_large else len(self._headers)
        return files >= _MIN_USUAL_FILES and files > _LICENCE_SHARE * voters

    @cached_property
    def is_signed_by_contributors(self) -> bool:
        """Whether it is the custom that people put their own names in the header."""
        headers = self._headers.values()
        people = [{h.keys for h in header.holders if h.is_a_person} for header in headers]
        is_common = sum(map(bool, people)) >= _SIGNED_SHARE * len(headers)
        # One name everywhere is an owner's, and two may be an owner's and a stranger's.
        signed = Counter(person for signers in people for person in signers)
        return is_common and len(signed) > 2 and max(signed.values()) >= _MIN_USUAL_FILES

    def _is_usual(self, files: int) -> bool:
        return files >= max(_MIN_USUAL_FILES, _USUAL_SHARE * len(self._headers))

    @cached_property
    def _files_by_holder(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = defaultdict(list)
        for path, header in self._headers.items():
            for key in {key for holder in header.holders for key in holder.keys}:
                files[key].append(path)
        return files

    @cached_property
    def _usual_holders(self) -> dict[str, int]:
        return {
            key: len(paths)
            for key, paths in self._files_by_holder.items()
            if self._is_usual(len(paths)) and self._is_spread(paths)
        }

    def _is_spread(self, paths: list[str]) -> bool:
        shared = posixpath.commonpath(paths)
        folder = f"{shared}/" if shared else ""
        within = sum(path.startswith(folder) for path in self._headers)
        return within >= _MIN_SPREAD * len(self._headers)

    @cached_property
    def _licences(self) -> Counter[str]:
        headers = {header.wording: header for header in self._headers.values()}
        wordings = Counter(h.wording for h in self._headers.values() if h.wording)
        licences = Counter[str]()
        for wording, files in wordings.most_common(_READ_WORDINGS):
            if terms := headers[wording].terms:
                licences[terms.expression] += files
        return licences


def _header_of(file: Path) -> Notice | None:
    """An empty file, or one that cannot be read, has no say."""
    if not file.is_file():
        return None
    try:
        with file.open("rb") as stream:
            text = stream.read(_HEADER_BYTES).decode(errors="replace")
    except OSError:
        return None
    language = detect_language(file.name, text)
    if not (language and text.strip()):
        return None
    comments = commented_text(text, language.name).comments[:2]
    notices = [notice_in(block.text) for comment in comments for block in blocks_of(comment)]
    legal = (n.text for n in notices if n.holders or n.wording or n.revision_mark)
    return Notice("\n\n".join(legal))
