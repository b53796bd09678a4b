"""Whether a notice, or a folder with a licence file, is the project's own or someone else's."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from memlens.base.bounded import Bounded
from memlens.detectors.declared.folders import (
    folders_below,
    is_folder_licence,
    licence_files_in,
    names_in,
    text_of,
)
from memlens.detectors.declared.holders import Holder
from memlens.detectors.declared.members import Members
from memlens.detectors.declared.notices import Notice, Terms
from memlens.detectors.declared.project import Project, first_holders
from memlens.detectors.declared.survey import is_set_apart
from memlens.detectors.licensing import declared_names, licence_in
from memlens.findings.provenance import Source
from memlens.licences.licence import CONFLICTING, UNKNOWN
from memlens.source.manifests import states_a_licence
from memlens.source.vendoring import vendored
from memlens.syntax.comments import Comment

# So many folders' answers are kept.
_KEPT_FOLDERS = 4_096
_KEPT_HEADERS = 4_096
# A header has its project's name, if at all, within so many characters.
_TITLE_CHARACTERS = 400
# A generator's skeleton has one of these, which leaves the licence of its output to the user.
_FREES_ITS_OUTPUT = re.compile(r"\S+ WITH (?:Bison|Autoconf|Libtool)-exception\S*")
# A header with one of these tells of an earlier home.
_HISTORY = re.compile(
    r"(?i)\b(?:ported|(?:imported|taken|copied|borrowed|adapted) from|based on|modified for)\b"
)
_COPYRIGHT = re.compile(r"(?i)copyright|\(c\)|©")
_PART_OF = re.compile(r"(?i)\bfile is (?:a )?part of ((?:\S+ ?){1,3})")
# A revision mark, or the mark of an original, came with the file from another tree.
_IMPORT_MARK = re.compile(r",v \d|\bORIGINAL:|@\(#\)")


@dataclass(frozen=True)
class Library:
    """A folder whose licence file gives it to someone else."""

    name: str
    version: str | None
    licence: str
    file: Path
    holders: list[Holder]


@dataclass(frozen=True)
class Foreign:
    """What in a notice is not the project's."""

    holders: list[Holder]
    terms: Terms | None
    keyword: str | None  # of another project's revision mark

    @property
    def is_only_a_dedication(self) -> bool:
        return bool(self.terms and self.terms.is_a_dedication) and not (
            self.holders or self.keyword
        )


class Ownership:
    """Judges the notices and folders of one project."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._members = Members(project)
        # Headers that declare nothing, each with its setting.
        self.silent_comments: Bounded[Hashable, None] = Bounded(_KEPT_HEADERS)
        self.library_at = lru_cache(_KEPT_FOLDERS)(self._library_at)
        self.licence_at = lru_cache(_KEPT_FOLDERS)(licence_in)
        self.stating_folders = lru_cache(_KEPT_FOLDERS)(self._stating_folders)

    def of(self, file: Path, comments: Sequence[Comment]) -> "FileOwnership":
        return FileOwnership(self, file, comments)

    def _stating_folders(self, folder: Path) -> tuple[Path, ...]:
        """List those around a folder, below the top, that have a licence file or a manifest."""
        if not folders_below(self.project.root, folder):
            return ()
        names = names_in(folder)
        states_one = any(map(is_folder_licence, names)) or any(map(states_a_licence, names))
        outer = self.stating_folders(folder.parent)
        return (folder, *outer) if states_one else outer

    def _library_at(self, folder: Path) -> Library | None:
        files, project = licence_files_in(folder), self.project
        if not files:
            return None
        holders = [holder for file in files for holder in first_holders(text_of(file))]
        carried = vendored(f"{folder.relative_to(project.root).as_posix()}/_.c")
        names = declared_names(folder)
        if not carried:
            if any(project.is_owner(h) or not h.keys for h in holders):
                return None
            if any(
                project.survey.is_holder_of_many(h) or project.is_contributor(h) for h in holders
            ):
                return None
            if not holders and any(map(project.is_named_in, [folder.name, *names])):
                return None
        licence = licence_in(folder)
        if not (carried or holders) and (licence is None or _is_within(licence, project.licence)):
            return None
        is_harmless = licence and (_is_within(licence, project.licence) or _is_permissive(licence))
        if not carried and is_harmless and self._members.has(folder, holders):
            return None
        name, version = folder.name, None
        if carried and carried.folder != carried.container:
            name, version = carried.name, carried.version
        return Library(names[0] if names else name, version, licence or UNKNOWN, files[0], holders)


class FileOwnership:
    """Judges the notices of one file."""

    def __init__(self, ownership: Ownership, file: Path, comments: Sequence[Comment]) -> None:
        self._comments = comments
        self._ownership, self._project = ownership, ownership.project
        self.path = self.relative(file)
        self._folders = ownership.stating_folders(file.parent)

    @cached_property
    def setting(self) -> Hashable:
        """All in its place that bears on whose a notice is."""
        return self._folders, is_set_apart(self.path), self.is_imported, bool(vendored(self.path))

    @cached_property
    def library(self) -> Library | None:
        """The vendored library that the file is in."""
        return next(filter(None, map(self._ownership.library_at, self._folders)), None)

    def relative(self, file: Path) -> str:
        return "/".join(file.parts[len(self._project.root.parts) :])

    def is_home(self, source: Source) -> bool:
        return self._project.is_home(source)

    def is_dedication_usual(self) -> bool:
        """Whether the project's own people give files like this one to the public domain."""
        is_apart = self.is_imported or is_set_apart(self.path)
        return not is_apart and self._project.survey.has_signed_dedications

    def foreign_part(self, notice: Notice) -> Foreign | None:
        terms = notice.terms
        if terms and _FREES_ITS_OUTPUT.fullmatch(terms.expression):
            return None
        named = [holder for holder in notice.holders if holder.keys]
        others = [holder for holder in named if not self._is_own_holder(holder, notice)]
        if notice.holders and not named:
            others = [*filter(self._project.survey.never_says, notice.holders)]
        keyword = notice.revision_mark[1] if notice.revision_mark else None
        if keyword and (
            self._project.is_called(keyword) or self._project.survey.is_usual_mark(keyword)
        ):
            keyword = None
        if others or keyword or (terms and self._are_foreign(terms, is_signed=bool(named))):
            return Foreign(others, terms, keyword)
        return None

    def is_own_licence(self, terms: Terms) -> bool:
        from memlens.licences.expressions import families  # slow to import

        project, has_any = self._project, False
        for own in self._own_licences():
            has_any = True
            if _is_within(terms.expression, own):
                return True
            is_akin = families(terms.expression) <= families(own)
            if is_akin and (
                terms.is_vague
                or project.survey.is_prevailing_licence(terms.expression)
                or project.survey.is_widespread_licence(terms.expression)
            ):
                return True
        if project.has_licence_file_for(terms.expression):
            return project.survey.has_licence(terms.expression)
        # "Or any later version" only adds a choice to the licence that the other files have.
        spellings = terms.expression, terms.expression.replace("-or-later", "-only")
        return not has_any and any(map(project.survey.is_prevailing_licence, spellings))

    @cached_property
    def is_imported(self) -> bool:
        """Whether its place shows it to be another's. Among stand-ins, it takes a mark too."""
        if self.library or vendored(self.path):
            return True
        return is_set_apart(self.path) and any(_IMPORT_MARK.search(c.text) for c in self._comments)

    def _own_licences(self) -> Iterator[str]:
        if self._project.licence:
            yield self._project.licence
        if not (self.library or vendored(self.path)):
            yield from filter(None, map(self._ownership.licence_at, self._folders))

    def _is_own_holder(self, holder: Holder, notice: Notice) -> bool:
        project = self._project
        if project.is_owner(holder) or self._is_usual_holder(holder, notice):
            return True
        if self.is_imported:
            return False
        if self._has_signed_its_header(holder, notice) or project.is_contributor(holder):
            return True
        terms = notice.terms
        if is_set_apart(self.path):
            has_own_terms = not terms or self._is_usual_licence(terms)
            return holder.is_a_person and has_own_terms and project.is_credited(holder)
        return project.survey.is_widespread_holder(holder) and (
            not terms or self.is_own_licence(terms) or _is_permissive(terms.expression)
        )

    def _is_usual_holder(self, holder: Holder, notice: Notice) -> bool:
        """The more a project says of itself, the less it counts that many files have one holder."""
        project, terms = self._project, notice.terms
        if self.library or not project.survey.is_usual_holder(holder):
            return False
        is_of_many = project.survey.is_holder_of_many(holder)
        has_other_terms = terms and terms.is_named and not self.is_own_licence(terms)
        if project.names_its_owner:
            return is_of_many and not has_other_terms
        return is_of_many or not has_other_terms

    def _has_signed_its_header(self, holder: Holder, notice: Notice) -> bool:
        """Whether a person or a company has only put a name to the project's own header."""
        terms, project = notice.terms, self._project
        if not terms or holder.is_a_project or not self._is_usual_licence(terms):
            return False
        title = _COPYRIGHT.split(notice.text[:_TITLE_CHARACTERS], maxsplit=1)[0]
        is_below_its_name = holder.is_a_person and project.is_named_in(title)
        if not (is_set_apart(self.path) or _HISTORY.search(notice.text)):
            is_a_part = any(map(project.is_named_in, _PART_OF.findall(notice.text)))
            if is_a_part or is_below_its_name or project.survey.is_boilerplate(notice):
                return True
        is_the_custom = project.survey.is_signed_by_contributors
        if not holder.is_a_person:
            return is_the_custom and project.is_an_employer(holder)
        return is_the_custom or (len(notice.holders) == 1 and is_below_its_name)

    def _is_usual_licence(self, terms: Terms) -> bool:
        return self._project.survey.is_usual_licence(terms.expression) or self.is_own_licence(terms)

    def _are_foreign(self, terms: Terms, *, is_signed: bool) -> bool:
        """Judge a licence that comes with no holder, or with only the project's own."""
        if not (terms.is_granted or terms.is_restrictive) or self.is_own_licence(terms):
            return False
        if not is_signed:
            if self.is_imported or not _is_permissive(terms.expression):
                return True
            return not self._project.survey.is_widespread_licence(terms.expression)
        # Its owners may give a file away, or keep it to themselves. Copyleft binds all the rest.
        is_own_choice = not terms.is_named or "-scancode-proprietary" in terms.expression
        if is_own_choice or _is_permissive(terms.expression):
            return terms.expression == CONFLICTING
        return not self._project.survey.is_prevailing_licence(terms.expression)


def _is_permissive(expression: str) -> bool:
    from memlens.licences.obligations import Strictness, least_strictness  # slow to import

    is_named = expression not in (UNKNOWN, CONFLICTING)
    return is_named and least_strictness(expression) <= Strictness.PERMISSIVE


@lru_cache(maxsize=256)
def _is_within(expression: str, own: str | None) -> bool:
    """Whether one way to meet it needs only the project's licences, of whichever variant."""
    from memlens.licences.expressions import choices, licences_in, without_variant  # slow to import

    ours = set(map(without_variant, licences_in(own or "")))
    return any(ours.issuperset(map(without_variant, way)) for way in choices(expression))
