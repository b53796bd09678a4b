"""Telling the code that a package's authors wrote from their tests' data and their builds' output.

Both of those are large, and much of them is other people's code, which a finding would then credit
to the wrong project. Many npm packages ship only what was built, so one copy of that is kept.
"""

import re
from collections.abc import Mapping

# Folders with these names hold tests' data wherever they are, or else only among tests.
_TEST_DATA = re.compile(
    r"(?i)(?:^|/)(?:test[-_]?(?:data|files|fixtures|inputs)|__(?:fixtures|snapshots)__"
    r"|(?:_*tests?_*|specs?|testing|testsuite|t)/(?:[^/]+/){0,8}"
    r"(?:fixtures?|data|resources|inputs?|expected|baselines|snapshots|golden|corpus))/"
)
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_BUNDLE_NAME = re.compile(r"\.(?:min|bundled?|umd|iife|chunk)\.[cm]?js$|(?:^|/)node_modules/")
# What webpack, Browserify, esbuild and Rolldown write where they take in other packages.
_BUNDLER_MARK = re.compile(
    rb"^(?:/\*{6}/|[ \t]*//(?:#region)? (?:\.\./)*node_modules/|\},\{.{0,2000}\}\],\d+:\[function\()",
    re.MULTILINE,
)
_DECLARATIONS = re.compile(r"\.d\.[cm]?ts$")
# A folder or a part of a file's name that says which kind of module a build made.
_FORMAT = r"(?:_?(?:cjs|commonjs|mjs|esm?\d*|esnext|fesm\d*|umd|amd|module))"
_BUILT_FOLDER = re.compile(rf"(?:dist|build|bundles?)(?:[-_.]\w+)?/|{_FORMAT}/")
_FORMAT_IN_PATH = re.compile(rf"(?<![^/])(?:dist|lib|build|{_FORMAT})(?:-\w+)?/|\.{_FORMAT}(?=\.)")
_OLD_FORMAT = re.compile(r"cjs|commonjs|umd|amd|es5")
_NOT_SHIPPED_CODE = re.compile(r"(?:_*tests?_*|specs?|examples?|docs?|scripts|bin|bench\w*)/")
# The sources are all there if they have this share of one build's bytes. Less is a stub or two.
_WHOLE_SOURCE_SHARE = 1 / 3


def is_test_data_or_bundle(path: str, content: bytes) -> bool:
    if _TEST_DATA.search(path):
        return True
    if not _SCRIPT.search(path):
        return False
    return bool(_BUNDLE_NAME.search(path) or _BUNDLER_MARK.search(content))


def needless_builds(sizes: Mapping[str, int]) -> set[str]:
    """Of an npm package's files, by their paths from its top, give the builds that add nothing."""
    scripts = {path for path in sizes if _SCRIPT.search(path) and not _BUNDLE_NAME.search(path)}
    declarations = set(filter(_DECLARATIONS.search, scripts))
    scripts -= declarations
    # Beside src/, a lib/ is what a compiler made of it.
    has_src = any(path.startswith(("src/", "source/")) for path in scripts)
    built = {path for path in scripts if _is_built(path, has_src=has_src)}
    one_build = _one_of_each_module(built)
    written = sum(sizes[path] for path in scripts - built if not _NOT_SHIPPED_CODE.match(path))
    has_sources = written >= _WHOLE_SOURCE_SHARE * sum(sizes[path] for path in one_build)
    return declarations | (built if has_sources else built - one_build)


def _is_built(path: str, *, has_src: bool) -> bool:
    return bool(_BUILT_FOLDER.match(path)) or (has_src and path.startswith("lib/"))


def _one_of_each_module(built: set[str]) -> set[str]:
    """Choose the newest format of each module, which is the most like what was written."""
    chosen: dict[str, str] = {}
    for path in sorted(built, key=lambda path: (bool(_OLD_FORMAT.search(path)), path)):
        chosen.setdefault(_SCRIPT.sub("", _FORMAT_IN_PATH.sub("", path)), path)
    return set(chosen.values())
