"""What Debian's name and version for a source package say of the upstream project's."""

import re

# What Debian adds to a version: that it repacked the archive, or bundled other projects with it.
_REPACKED = re.compile(r"(?:[+~.-](?:dfsg|ds|debian|deb|repack|cs|nmu)(?![a-z])|\+~).*")
# A version that is no release, but a day or a commit in the project's history.
_SNAPSHOT = re.compile(r"(?<![a-z])(?:git|svn|hg|bzr|cvs|snapshot)|[+~][a-z]*\.?(?:19|20)\d{6}")
_COMMIT = re.compile(r"[.+~-]g?((?=\d*[a-f])[0-9a-f]{7,40}|\d{7})$")
# How Debian's teams name what they take from a registry. A number after it tells versions apart.
_CONVENTIONS = {
    "cargo": r"rust-(.+?)(?:-\d+(?:\.\d+)?)?",
    "gem": r"ruby-(.+)",
    "npm": r"node-(.+)",
    "pypi": r"python-(.+)",
    "maven": r"(?:lib)?(.+)-java",
    "golang": r"golang-(\D.*)",
    "cpan": r"lib(.+)-perl",
    "cran": r"r-cran-(.+)",
    "hackage": r"haskell-(.+)",
}


def registry_of(package: str) -> tuple[str, str]:
    """Give the type of package URL that Debian's name suggests, and the name without its affix."""
    for kind, pattern in _CONVENTIONS.items():
        if match := re.fullmatch(pattern, package):
            return kind, match[1]
    return "generic", package


def plain_name(name: str, version: str) -> str:
    """Drop the number that lets Debian ship two versions at once, as in lua5.1 or openjdk-17."""
    match = re.fullmatch(r"(.*?[a-z+])(?:-(\d+)(?:\.\d+)*|(\d+)\.\d+)", name)
    if match and (match[2] or match[3]) == without_epoch(version).partition(".")[0]:
        return match[1]
    return name


def without_epoch(version: str) -> str:
    return re.sub(r"^\d+:", "", version)


def without_revision(version: str) -> str:
    """Drop what counts Debian's own changes. That is a number after the last hyphen."""
    return re.sub(r"-\d[^-]*$", "", version)


def upstream_release(version: str) -> str | None:
    """Give the release that a version without Debian's revision is of, or None for a snapshot."""
    version = _without_additions(version)
    if _SNAPSHOT.search(version):
        return None
    # A tilde sorts a pre-release first in Debian, where most projects write a hyphen.
    return version.replace("~", "-", 1).replace("~", ".") or None


def upstream_commit(version: str) -> str | None:
    """Give the commit that a snapshot's version names, if it does."""
    match = _COMMIT.search(_without_additions(version))
    return match[1] if match and not upstream_release(version) else None


def _without_additions(version: str) -> str:
    version = without_epoch(version)
    version = re.split(r"[+~.-]?really[+~.-]?", version)[-1]  # a step back to an older release
    return _REPACKED.sub("", version)
