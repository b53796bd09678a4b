"""What a project says of itself: its names, its files, its people and its licence."""

import os
import re
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from posixpath import basename

from memlens.base.errors import MemlensError
from memlens.detectors.declared.folders import is_folder_licence, names_in, text_of
from memlens.detectors.declared.holders import (
    Holder,
    holder_of,
    holders_in,
    key_of,
    plain_words,
)
from memlens.detectors.declared.people import People
from memlens.detectors.declared.survey import Survey
from memlens.detectors.declared.top_files import CREDITS_FILE, PEOPLE_FILE, is_top_text
from memlens.detectors.licensing import declared_names, licence_in
from memlens.findings.provenance import Source
from memlens.source.git import git, git_fields, remotes
from memlens.source.manifests import is_manifest, project_key
from memlens.source.scope import holds_packages
from memlens.source.vendoring import vendored
from memlens.syntax.languages import is_source

# Without git, the files of so many folders are listed.
_MAX_FOLDERS = 5_000
# The authors of so many commits are known.
_MAX_COMMITS = 40_000
# A licence file's own holders are at its top. Further down are those of what it carries.
_TOP_CHARACTERS = 1_200
_KEPT_NAMES = 1_024
_DEFINING = "(class|struct|interface|enum|trait|type|def|fn|func|function|define)"
_SUFFIXES = ("rs", "js", "py", "go", "rb", "net", "cli", "parent", "portable", "monorepo")
_OTHERS_HEADING = re.compile(r"(?im)^.{0,40}(?:other projects|(?:third|3rd).party|bundled).{0,40}$")
_PEOPLE_FIELD = re.compile(
    r"(?i)\b(?:authors?|maintainers?|contributors|company|copyright)\b[\"']?\s{0,9}[:=>]\s{0,9}"
    r"(\[[^\]]{0,4000}|\{[^}]{0,400}|[^\n]{0,200})"
    r"|<(?:developers|organization)>(.{0,4000}?)</(?:developers|organization)>",
    re.DOTALL,
)
# A line of a manifest with a name and its version.
_DEPENDENCY = re.compile(
    r"""(?m)^[ \t]*+["']?([\w-]++)["']?[ :=<>~^"'{]{1,9}+(?:version = ")?(?:\d+\.\d|catalog:)"""
)
_HOME_FIELD = re.compile(
    r"(?i)(?:\b(?:repository|homepage|source|source_code_uri|RepositoryUrl|scm)\b\W{1,20}"
    r"(?:type\W{1,9}git\W{1,20})?(?:url\W{1,9})?(?:git\+)?https?://|module )"
    r"(?:github\.com|gitlab\.com)/([\w.-]+)/([\w.-]+)"
)


def first_holders(licence_text: str) -> list[Holder]:
    """Give the holders in the first paragraph of a licence file that has any."""
    if "Free Software Foundation" in licence_text[:_TOP_CHARACTERS]:
        licence_text = re.sub(r".*Free Software Foundation.*", "", licence_text[:_TOP_CHARACTERS])
    paragraphs = re.split(r"\n\s*\n", licence_text[:_TOP_CHARACTERS])
    return next(filter(None, map(holders_in, paragraphs)), [])


def repositories_in(manifest: str) -> list[tuple[str, str]]:
    """Give the owner and the name of the repository that a manifest states, if it does."""
    return _HOME_FIELD.findall(manifest)[:1]


class Project:
    """Each thing is read when it is first asked for. `top` holds the top files that count."""

    def __init__(self, root: Path, top: Path) -> None:
        self.root, self.top = root, top
        self._files_defining = lru_cache(_KEPT_NAMES)(self._seek_definition)

    @cached_property
    def licence(self) -> str | None:
        return licence_in(self.top)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.root, self.files)

    def is_called(self, name: str) -> bool:
        return project_key(name) in self._names

    def is_named_in(self, text: str) -> bool:
        """Whether a text has the name of the project or of its owner, in one word or several."""
        words = plain_words(text)
        runs = ("".join(words[at : at + n]) for at in range(len(words)) for n in (1, 2, 3))
        return not (self._names | self._owners).isdisjoint(runs)

    def has_file(self, name: str) -> bool:
        """Whether a file has this name, or is named for a class of this name."""
        stems = self._file_stems
        spelled_apart = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
        is_compound = "_" in spelled_apart
        return name in stems or spelled_apart in stems or (is_compound and name.lower() in stems)

    def has_folder(self, name: str) -> bool:
        return name.strip("./").partition("/")[0] in self._folder_names

    def defines(self, name: str, *, outside: str) -> bool:
        """Whether it is another file's path, or a type or a function that another file defines."""
        if "/" in name:
            part = f"/{name.strip('./')}/"
            paths = [path for path in self.files if part in f"/{path}/"]
            return bool(paths) and outside not in paths and not vendored(paths[0])
        is_a_symbol = re.fullmatch(r"\w+", name) and re.search(r"_|[a-z][A-Z]", name)
        paths = self._files_defining(name) if is_a_symbol else []
        return any(path != outside and not vendored(path) for path in paths)

    def _seek_definition(self, name: str) -> list[str]:
        if os.path.exists(self.root / ".git"):
            with suppress(MemlensError):  # git fails if there is no match
                pattern = f"{_DEFINING} {name}"
                found = git(self.root, "grep", "-lzwIE", "--no-color", "-e", pattern)
                return [*filter(None, os.fsdecode(found).split("\0"))]
        return []

    def has_licence_file_for(self, expression: str) -> bool:
        """Whether a licence file at the top is named after it, as LICENSE.GPL is."""
        names = " ".join(filter(is_folder_licence, self._top_texts)).upper()
        return " " not in expression and expression.split("-")[0].upper() in re.findall(
            "[A-Z]+", names
        )

    def depends_on(self, name: str) -> bool:
        return name.lower() in self._dependencies

    def is_home(self, source: Source) -> bool:
        """Whether a link leads to the project's own repository or site."""
        if source.purl or "." not in source.name:
            return self.is_called(source.name)
        return any(map(self.is_called, [source.name, *source.name.split(".")[:-1]]))

    def is_owner(self, holder: Holder) -> bool:
        """Whether the project's name, its licence file or a manifest gives it to this holder."""
        domains = (email.rpartition("@")[2].rpartition(".")[0] for email in holder.emails)
        is_named = self.is_named_in(holder.name) or any(map(self.is_called, domains))
        return is_named or self._owners_by_files.has(holder)

    @cached_property
    def names_its_owner(self) -> bool:
        """Whether its licence file says whose it is."""
        texts = (text for name, text in self._top_texts.items() if is_folder_licence(name))
        return any(holder.keys for text in texts for holder in first_holders(text))

    def is_contributor(self, holder: Holder) -> bool:
        return self._listed_people.has(holder) or (
            holder.is_a_person and self._has_committed(holder)
        )

    def is_credited(self, holder: Holder) -> bool:
        """Whether it is named where a project thanks its own people, but others too."""
        is_thanked = any(f" {key} " in self._credits for key in holder.keys if " " in key)
        return is_thanked or self.survey.has_holder(holder)

    def is_an_employer(self, holder: Holder) -> bool:
        """Whether someone has committed from an address at this company."""
        return any(key.replace(" ", "") in self._committers_domains for key in holder.keys)

    def has_person(self, name: str) -> bool:
        holder = holder_of(name)
        return self.is_owner(holder) or self.is_contributor(holder)

    def _has_committed(self, holder: Holder) -> bool:
        names, emails = self._committers
        return not (names.isdisjoint(holder.keys) and emails.isdisjoint(holder.emails))

    @cached_property
    def _top_texts(self) -> dict[str, str]:
        names = filter(is_top_text, names_in(self.top))
        return {name: text_of(self.top / name) for name in names}

    @cached_property
    def _dependencies(self) -> set[str]:
        manifests = (text for name, text in self._top_texts.items() if is_manifest(name))
        return {name.lower() for text in manifests for name in _DEPENDENCY.findall(text)}

    @cached_property
    def _repositories(self) -> list[tuple[str, str]]:
        """Each owner and name under which the project is published."""
        manifests = (text for name, text in self._top_texts.items() if is_manifest(name))
        stated = [match for text in manifests for match in repositories_in(text)]
        cloned = (re.split("[/:]", url.rstrip("/"))[-2:] for url in remotes(self.root))
        return [*stated, *((parts[0], parts[-1]) for parts in cloned)]

    @cached_property
    def _names(self) -> set[str]:
        names = [*declared_names(self.top), *(name for _, name in self._repositories)]
        keys = {project_key(name) for name in names or [self.root.name]}
        # A repository is often named for a project and a version, a language or a flavour.
        stems = (re.split(r"[-_.]", basename(name).lower()) for name in names)
        keys |= {words[0] for words in stems if words[1:] and words[1] in _SUFFIXES}
        return (keys | {re.sub(r"[\W_]", "", basename(n).lower()) for n in names}) - {""}

    @cached_property
    def _owners(self) -> set[str]:
        return {"".join(plain_words(owner)) for owner, _ in self._repositories} - {""}

    @cached_property
    def _owners_by_files(self) -> People:
        lines: list[str] = []
        for name, text in self._top_texts.items():
            if is_manifest(name):
                lines += ("".join(field) for field in _PEOPLE_FIELD.findall(text))
            elif is_folder_licence(name):
                lines += (holder.notice for holder in first_holders(text))
        return People("\n".join(lines))

    @cached_property
    def _listed_people(self) -> People:
        lists = (text for name, text in self._top_texts.items() if PEOPLE_FILE.fullmatch(name))
        return People("\n".join(_OTHERS_HEADING.split(text, maxsplit=1)[0] for text in lists))

    @cached_property
    def _credits(self) -> str:
        texts = (text_of(self.top / n) for n in names_in(self.top) if CREDITS_FILE.fullmatch(n))
        own = (_OTHERS_HEADING.split(text, maxsplit=1)[0] for text in texts)
        return f" {key_of(' '.join(own))} "

    @cached_property
    def _committers_domains(self) -> set[str]:
        hosts = (line.rpartition("@")[2] for line in self._committers[1] if "@" in line)
        return {label for host in hosts for label in host.split(".")[:-1]}

    @cached_property
    def _committers(self) -> tuple[set[str], set[str]]:
        lines: set[str] = set()
        if os.path.exists(self.root / ".git"):
            with suppress(MemlensError):  # there may be no commit, or no git
                options = "--no-show-signature", f"--max-count={_MAX_COMMITS}", "--format=%an%n%ae"
                lines = set(git(self.root, "log", *options).decode(errors="replace").split("\n"))
        return {key_of(line) for line in lines}, {line.lower() for line in lines}

    @cached_property
    def files(self) -> list[str]:
        if os.path.exists(self.root / ".git"):
            with suppress(MemlensError):
                return git_fields(
                    self.root, "ls-files", "--cached", "--others", "--exclude-standard"
                )
        files: list[str] = []
        for folder, inner, names in islice(os.walk(self.root), _MAX_FOLDERS):
            inner[:] = sorted(
                n for n in inner if n[0] != "." and not holds_packages(Path(folder, n))
            )
            above = Path(folder).relative_to(self.root)
            files += ((above / name).as_posix() for name in names)
        return files

    @cached_property
    def _own_folders(self) -> set[str]:
        folders = {path.rpartition("/")[0] for path in self.files}
        return {folder for folder in folders if not vendored(f"{folder}/_.c")}

    @cached_property
    def _folder_names(self) -> set[str]:
        return {part for folder in self._own_folders for part in folder.split("/")}

    @cached_property
    def _file_stems(self) -> set[str]:
        own = (p for p in self.files if is_source(p) and p.rpartition("/")[0] in self._own_folders)
        return {basename(path).partition(".")[0].lstrip("_") for path in own}
