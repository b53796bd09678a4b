"""Whether a folder with a licence file is one of a project's own packages."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from memlens.detectors.declared.folders import is_folder_licence, names_in, text_of
from memlens.detectors.declared.holders import Holder
from memlens.detectors.declared.project import Project, first_holders, repositories_in
from memlens.detectors.declared.survey import is_a_large_share
from memlens.detectors.licensing import declared_names
from memlens.source.manifests import is_manifest
from memlens.source.vendoring import vendored
from memlens.syntax.languages import is_source

# The files that list a workspace's folders, and where the list is in each.
_WORKSPACES = {
    "pnpm-workspace.yaml": r"(?m)^packages:(.*(?:\n[ \t#-].*|\n)*)",
    "package.json": r'"workspaces"[^\[\]]{1,40}\[([^\]]*)',
    "lerna.json": r'"packages"\s*:\s*\[([^\]]*)',
    "Cargo.toml": r"(?m)^members\s*=\s*\[([^\]]*)",
    "pyproject.toml": r"(?m)^members\s*=\s*\[([^\]]*)",
    "go.work": r"(?m)^use\s*(\([^)]*|\S+)",
    "pom.xml": r"<module>([^<]*)",
    "settings.gradle": r"(?m)^\s*include\b(\([^)]*|.*)",
    "settings.gradle.kts": r"(?m)^\s*include\b(\([^)]*|.*)",
}
# A README says what its package is within so many characters.
_INTRODUCTION_CHARACTERS = 1_500
_FORK = re.compile(
    r"(?i)\b(?:fork|port|copy) of\b|\b(?:forked|copied|ported|adapted|derived) from\b|\bvendored\b"
)


class Members:
    """Knows the packages of one project."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def has(self, folder: Path, holders: list[Holder]) -> bool:
        """A fork is often made a member and renamed, but then its README says so."""
        path = folder.relative_to(self._project.root).as_posix()
        is_listed = any(fnmatchcase(path, pattern) for pattern in self._workspace)
        if (is_listed or self._is_published_with_it(folder)) and not _says_it_is_a_fork(folder):
            return True
        by_folder, by_holder, total = self._sizes
        sizes = [by_folder[path], *(by_holder[key] for holder in holders for key in holder.keys)]
        return is_a_large_share(max(sizes), total)

    def _is_published_with_it(self, folder: Path) -> bool:
        """Whether its manifest has the project's scope, name prefix or repository."""
        prefixes = (re.split(r"[-_./:]", name.lstrip("@"))[0] for name in declared_names(folder))
        manifests = (text_of(folder / name) for name in names_in(folder) if is_manifest(name))
        repositories = (name for text in manifests for _, name in repositories_in(text))
        return any(map(self._project.is_called, [*prefixes, *repositories]))

    @cached_property
    def _workspace(self) -> list[str]:
        """The patterns of its members' paths."""
        lists = (
            listed
            for name, pattern in _WORKSPACES.items()
            for listed in re.findall(pattern, text_of(self._project.top / name))
        )
        entries = re.findall(r"[\w.*@/:!-]+", re.sub(r"#.*", "", "\n".join(lists)))
        return [entry.replace(":", "/").removeprefix("./").strip("/") for entry in entries]

    @cached_property
    def _sizes(self) -> tuple[Counter[str], Counter[str], int]:
        """Count the source files under each licensed folder, under each holder, and in all."""
        paths = [path for path in self._project.files if not vendored(path)]
        by_folder, by_holder = Counter[str](), Counter[str]()
        sources = Counter(path.rpartition("/")[0] for path in paths if is_source(path))
        for folder, files in sources.items():
            for outer in (folder, *map(str, PurePosixPath(folder).parents)):
                by_folder[outer] += files
        held: set[tuple[str, str]] = set()
        for folder, _, name in (path.rpartition("/") for path in paths):
            if folder and is_folder_licence(name):
                holders = first_holders(text_of(self._project.root / folder / name))
                held.update((key, folder) for holder in holders for key in holder.keys)
        for key, folder in held:
            by_holder[key] += by_folder[folder]
        return by_folder, by_holder, sources.total()


def _says_it_is_a_fork(folder: Path) -> bool:
    readmes = (folder / name for name in names_in(folder) if name.lower().startswith("readme"))
    return any(_FORK.search(text_of(file)[:_INTRODUCTION_CHARACTERS]) for file in readmes)
