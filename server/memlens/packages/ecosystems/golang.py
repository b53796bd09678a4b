"""Go's modules."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import platformdirs

from memlens.packages.checksums import GO_FILES, from_base64
from memlens.packages.ecosystems.common import (
    LOCAL,
    Dependency,
    Member,
    Mentions,
    existing,
    is_public,
    public_registry,
    settings_near,
    text_of,
)


def user_proxy() -> str:
    """Give the first entry of GOPROXY. Go asks the others only if that one lacks a module."""
    entries = (entry.strip() for entry in re.split("[,|]", _setting("GOPROXY")))
    first = next(filter(None, entries), public_registry("golang"))
    return first if first in ("off", "direct") or "://" in first else f"https://{first}"


def user_registries() -> list[str]:
    return [proxy] if (proxy := user_proxy()).startswith(("http://", "https://")) else []


def forbidding_setting(module: str) -> str | None:
    """Name the setting of the user's that keeps a module's name from the proxy, if one does."""
    proxy = user_proxy()
    if not proxy.startswith(("http://", "https://")):
        return f"GOPROXY={proxy}"
    if _matches(_setting("GONOPROXY"), module):
        return "GONOPROXY"
    # With GONOPROXY set to something else, a proxy of the user's own serves private modules.
    has_private_proxy = _setting("GONOPROXY") and not is_public("golang", proxy)
    if _matches(_setting("GOPRIVATE"), module) and not has_private_proxy:
        return "GOPRIVATE"
    return None


def _setting(name: str) -> str:
    """The environment comes before the file that `go env -w` writes."""
    default = platformdirs.user_config_path("go", appauthor=False, roaming=True) / "env"
    files = existing(Path(os.environ.get("GOENV") or default))
    written = dict(re.findall(r"^(\w+)=(.*)", text_of(files[0]), re.MULTILINE)) if files else {}
    return os.environ.get(name) or written.get(name, "").strip()


def _matches(patterns: str, module: str) -> bool:
    """Each glob is matched against as many leading elements of the path as it has."""
    elements = module.lower().split("/")
    for pattern in patterns.lower().replace("[^", "[!").split(","):
        globs = pattern.strip().rstrip("/").split("/")
        if len(globs) <= len(elements) and all(map(fnmatchcase, elements, globs)):
            return True
    return False


def go_mod(file: Path) -> Mentions:
    directives = [*_directives(file)]
    for workspace in settings_near(file, "go.work")[:1]:
        directives += _directives(workspace)
    replacements = {
        tuple(words[: words.index("=>")]): words[words.index("=>") + 1 :]
        for verb, words in directives
        if verb == "replace"
    }
    excluded = [words for verb, words in directives if verb == "exclude"]
    sums = "".join(map(text_of, existing(file.with_name("go.sum"))))
    digests = dict(re.findall(r"^(\S+ \S+) h1:(\S+)", sums, re.MULTILINE))
    for verb, words in directives:
        if verb == "module":
            yield Member(words[0])
        elif verb == "require":
            name, version = words
            target = replacements.get((name, version)) or replacements.get((name,)) or words
            if words in excluded:
                yield Dependency(name, obstacle="is required at a version that is excluded")
            elif len(target) == 2:
                checksums = from_base64(GO_FILES, digests.get(" ".join(target), ""))
                yield Dependency(target[0], target[1], checksums=checksums)
            else:
                yield Dependency(name, origin=LOCAL)


def _directives(file: Path) -> Iterator[tuple[str, list[str]]]:
    """Give each directive's verb and words, whether it stands alone or in a block."""
    block = None
    for line in text_of(file).split("\n"):
        tokens = re.findall(r'"[^"]*"|=>|[()]|[^\s()]+', line.partition("//")[0])
        words = [token.strip('"`') for token in tokens]
        if words[-1:] == ["("]:
            block = words[0]
        elif words[-1:] == [")"]:
            block = None
        elif words and block:
            yield block, words
        elif len(words) > 1:
            yield words[0], words[1:]
