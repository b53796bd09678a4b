"""Lists of public projects at pinned commits, and checkouts of them."""

import csv
import hashlib
import io
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.storage import cache_dir
from memlens.detectors.membership.samples.duplicates import DuplicateIndex
from memlens.detectors.membership.samples.sampling import Specimen, collect, sample
from memlens.source.decoding import read_source
from memlens.source.git import fetch_files
from memlens.syntax.languages import LANGUAGES, TITLES

PINNED_SOURCES = Path(__file__).with_name("sources.tsv")
_COLUMNS = ("language", "source", "commit", "first_commit", "folders")
_GITHUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


@dataclass(frozen=True)
class Source:
    language: str
    name: str  # owner/name on GitHub, or any git URL
    commit: str
    first_commit: date
    folders: tuple[str, ...]

    @property
    def url(self) -> str:
        on_github = _GITHUB_NAME.fullmatch(self.name)
        return f"https://github.com/{self.name}.git" if on_github else self.name


def read_sources(path: Path) -> list[Source]:
    try:
        rows = csv.DictReader(io.StringIO(read_source(path)), delimiter="\t", restval="")
    except MemlensError as error:
        raise MemlensError(f"The source list {path} is {error}.") from error
    if not set(_COLUMNS) <= set(rows.fieldnames or ()):
        raise MemlensError(f"{path} needs the tab-separated columns {', '.join(_COLUMNS)}.")
    sources = []
    for row in rows:
        try:
            sources.append(_source(*(row[column].strip() for column in _COLUMNS)))
        except ValueError as error:
            raise MemlensError(f"{path}, line {rows.line_num}: {error}.") from error
    return sources


def _source(language: str, name: str, commit: str, first_commit: str, folders: str) -> Source:
    if language not in TITLES:
        raise ValueError(f"the language {language!r} is not one of {', '.join(TITLES)}")
    if not re.fullmatch(r"[0-9a-f]{40}", commit):
        raise ValueError(f"{commit!r} is not a full commit hash")
    return Source(
        language, name, commit, date.fromisoformat(first_commit), tuple(folders.split(","))
    )


def checkout(source: Source) -> Path:
    """Fetch the source files of one commit, once."""
    key = hashlib.sha256(f"{source.commit} {source.language}".encode()).hexdigest()[:24]
    target = cache_dir() / "sources" / key
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    # Headers are C or C++ by their content, so both languages need them.
    extensions = {e for r in LANGUAGES if r.name == source.language for e in r.extensions.split()}
    patterns = [f"*{extension}" for extension in sorted(extensions | {".h"})]
    with tempfile.TemporaryDirectory(dir=target.parent, ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch, "checkout")
        try:
            fetch_files(source.url, source.commit, patterns, draft)
        except MemlensError as error:
            raise MemlensError(
                f"Cannot fetch {source.url}: {error} Check the connection and try again, "
                "or calibrate from folders: memlens calibrate PATH..."
            ) from error
        draft.rename(target)
    return target


def project_functions(
    name: str, language: str, root: Path, folders: tuple[str, ...], *, blocks: bool = False
) -> list[Specimen]:
    """Functions in the project's language. A folder or file marked `!` is left out."""
    left_out = [root / folder[1:] for folder in folders if folder.startswith("!")]
    family = {"c", "cpp"} if language == "cpp" else {language}
    return [
        specimen
        for specimen in collect(
            name, [root / f for f in folders if not f.startswith("!")], blocks=blocks
        )
        if specimen.unit.language.name in family
        and not any(specimen.path.is_relative_to(path) for path in left_out)
    ]


def sample_sources(
    sources: Iterable[Source], limit: int, *, blocks: bool = False
) -> list[Specimen]:
    known = DuplicateIndex()
    specimens = []
    for source in sources:
        functions = project_functions(
            source.name, source.language, checkout(source), source.folders, blocks=blocks
        )
        specimens += sample(functions, limit, known)
    return specimens
