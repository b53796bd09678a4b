"""A Debian suite's source packages, from apt's `Sources` and `Packages` files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packageurl import PackageURL

from memlens.packages.debian_names import registry_of
from memlens.packages.forges import forge_purl
from memlens.packages.upstreams import at_version
from memlens.source.manifests import project_key

Paragraph = dict[str, str]
_BUILD_FIELDS = ("Build-Depends", "Build-Depends-Indep", "Build-Depends-Arch")
# Registries' own pages, which Debian gives as the home page of what it took from them.
_PAGES = {
    "cpan": r"metacpan\.\w+/(?:release|dist)/([\w-]+)/?$",
    "cran": r"r-project\.\w+/package=([\w.]+)$",
    "gem": r"rubygems\.\w+/gems/([\w.-]+)/?$",
    "cargo": r"//crates\.\w+/crates/([\w-]+)/?$",
    "hackage": r"//hackage\.[\w.]+/package/([A-Za-z][\w-]*[A-Za-z]\d*)/?$",
}


@dataclass
class DebianSource:
    """A source package, the binary packages that it builds, and the sources that need those."""

    fields: Paragraph
    binaries: list[Paragraph] = field(default_factory=list)
    dependents: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.fields["Package"]

    @property
    def version(self) -> str:
        """Without the epoch and Debian's revision, as in the archive's name."""
        return re.sub(r"^\d+:|-[^-]*$", "", self.fields["Version"])

    def archive(self) -> tuple[str, int, str] | None:
        """Give the upstream archive's SHA-256, size and name. Debian's own tools have none."""
        pattern = r"(\w{64}) (\d+) (\S+\.orig\.tar\.\w+)$"
        match = re.search(pattern, self.fields["Checksums-Sha256"], re.MULTILINE)
        return (match[1], int(match[2]), match[3]) if match else None

    def upstream(self) -> PackageURL | None:
        """Give the project's own package URL, in its registry or else on its forge."""
        project = self._project()
        return project and at_version(project, self.version)

    def _project(self) -> PackageURL | None:
        home = self.fields.get("Homepage", "")
        if module := re.split(r"[,\s]+", self.fields.get("Go-Import-Path", "").strip())[0]:
            namespace, _, name = module.rstrip("/").rpartition("/")
            return PackageURL("golang", namespace, name)
        for kind, pattern in _PAGES.items():
            if match := re.search(pattern, home):
                return PackageURL(kind, None, match[1])
        kind, name = registry_of(self.name)
        # A crate's name decides Debian's. A gem's does not, so its home page must agree.
        if kind == "cargo" or (kind == "gem" and project_key(home) == project_key(name)):
            return PackageURL(kind, None, self._spelling(name))
        return forge_purl(home)

    def _spelling(self, name: str) -> str:
        """Debian writes a hyphen for an underscore, which the home page may still show."""
        home = self.fields.get("Homepage", "")
        match = re.search(re.escape(name).replace(r"\-", "[-_]"), home.rstrip("/").split("/")[-1])
        return match[0] if match else name


def read_suite(sources: Path, packages: Path) -> dict[str, DebianSource]:
    suite = {
        fields["Package"]: DebianSource(fields)
        for fields in _paragraphs(sources)
        if "Extra-Source-Only" not in fields
    }
    builders: dict[str, str] = {}
    providers: dict[str, set[str]] = defaultdict(set)
    for binary in _paragraphs(packages):
        if source := suite.get(binary.get("Source", binary["Package"]).split()[0]):
            source.binaries.append(binary)
            builders[binary["Package"]] = source.name
            for name in _names(binary.get("Provides", "")):
                providers[name].add(source.name)
    # A name that several sources provide says nothing of any one.
    builders = {name: min(s) for name, s in providers.items() if len(s) == 1} | builders
    for source in suite.values():
        relations = [source.fields.get(key, "") for key in _BUILD_FIELDS]
        relations += [b.get(key, "") for b in source.binaries for key in ("Depends", "Pre-Depends")]
        for name in _names(",".join(relations)):
            if builders.get(name, source.name) != source.name:
                suite[builders[name]].dependents.add(source.name)
    return suite


def _names(relations: str) -> list[str]:
    """Give the packages in a field such as Depends. Of alternatives, apt takes the first."""
    return re.findall(r"(?:^|,)\s*([a-z0-9][a-z0-9+.-]*)", relations)


def _paragraphs(path: Path) -> Iterator[Paragraph]:
    for text in path.read_text(encoding="utf-8").split("\n\n"):
        if fields := re.findall(r"^([\w-]+): ?(.*(?:\n .*)*)", text, re.MULTILINE):
            yield dict(fields)
