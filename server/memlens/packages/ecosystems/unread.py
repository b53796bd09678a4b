"""The files that name dependencies and that memlens does not read, so that it can say so."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from memlens.packages.ecosystems.common import Mentions, Unread, settings_near, text_of

# By the packages that they name, which are in registries that memlens does not fetch from.
_OTHER_ECOSYSTEMS = {
    "PHP's packages": "composer.lock composer.json",
    "Swift's packages": "Package.resolved Package.swift Cartfile.resolved",
    "CocoaPods": "Podfile.lock Podfile",
    "Dart's packages": "pubspec.lock pubspec.yaml",
    "Hex's packages": "mix.lock mix.exs rebar.lock gleam.toml",
    "C and C++ packages": "conan.lock conanfile.txt conanfile.py vcpkg.json",
    "R's packages": "renv.lock packrat.lock",
    "Julia's packages": "Manifest.toml Project.toml",
    "Haskell's packages": "stack.yaml.lock cabal.project.freeze *.cabal",
    "Perl's modules": "cpanfile.snapshot cpanfile",
    "Lua's rocks": "luarocks.lock *.rockspec",
    "Zig's packages": "build.zig.zon",
    "OCaml's packages": "*.opam.locked *.opam",
    "Solidity's libraries": "soldeer.lock foundry.lock",
    "conda's packages": "conda-lock.yml environment.yml environment.yaml pixi.lock",
    "Nix's inputs": "flake.lock",
    "Bazel's modules": "MODULE.bazel MODULE.bazel.lock",
}
_PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
# Files of ecosystems that it does fetch from, each with those that make up for it.
_OTHER_FORMATS: dict[str, tuple[str, ...]] = {
    "Gemfile": ("Gemfile.lock",),
    "*.gemspec": ("Gemfile.lock",),
    "bun.lockb": ("bun.lock", "yarn.lock"),
    **dict.fromkeys(("deno.lock", "bower.json", "paket.lock", "Gopkg.lock", "glide.lock"), ()),
    **dict.fromkeys(("build.sbt", "build.mill", "deps.edn", "project.clj", "ivy.xml"), ()),
    "maven_install.json": (),
}
_BILLS = ("*.cdx.json", "*.cdx.xml", "bom.json", "bom.xml", "sbom.json", "*.spdx.json", "*.spdx")


def _always(reason: str, _file: Path) -> Mentions:
    yield Unread(reason)


def _unless_locked(locks: tuple[str, ...], file: Path) -> Mentions:
    if not settings_near(file, *locks):
        instead = f"a {locks[0]} or " if locks else ""
        yield Unread(f"memlens does not read that format. Give it {instead}a bill of materials")


def _setuptools(file: Path) -> Mentions:
    if "install_requires" in text_of(file):
        yield from _unless_locked(_PYTHON_LOCKS, file)


# For each pattern of file names, a reader that only says why nothing is read.
UNREAD: dict[str, Callable[[Path], Mentions]] = {
    **{
        pattern: partial(_always, f"memlens cannot fetch {packages}. Add their git URLs or folders")
        for packages, patterns in _OTHER_ECOSYSTEMS.items()
        for pattern in patterns.split()
    },
    **{pattern: partial(_unless_locked, locks) for pattern, locks in _OTHER_FORMATS.items()},
    **dict.fromkeys(("setup.py", "setup.cfg"), _setuptools),
}
# In a folder, a bill of materials may be about anything, such as a tool's test data.
UNREAD_IN_FOLDERS = dict.fromkeys(
    _BILLS, partial(_always, "a bill of materials is read only if it is named to --dependencies")
)
