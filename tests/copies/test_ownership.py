import json
import random
import shutil

import pytest

from memlens.detectors.copies.ownership import Project
from memlens.detectors.copies.repository import repository_address
from memlens.index.store.reader import Index
from tests.copies.samples import add, manifest, tarball
from tests.copies.stored import export, imported
from tests.support import commit, git, write

HOME = "https://git.example.invalid/clay/kiln"
GPL = "GPL-3.0-only"


def code(*seeds):
    """Make ten lines for each seed."""
    numbers = (n for seed in seeds for n in random.Random(seed).sample(range(10**6), 10))
    return "".join(f"total = fire(total, {number});\n" for number in numbers)


def within(folder, files):
    return {folder + path: text for path, text in files.items()}


def package(name="kiln", licence="MIT", version="1.0.0", **more):
    return manifest(name, version, **({"license": licence} if licence else {}), **more)


CODE = {"a.js": code(1, 2, 3), "b.js": code(4, 5, 6), "c.js": code(7, 8, 9)}
EDITED = {"a.js": code(1, 2, 13), "b.js": code(4, 15, 6), "c.js": code(7, 8), "d.js": code(20)}
OTHER = {"x.js": code(31, 32), "y.js": code(33, 34)}
GROWN = CODE | {f"more{n}.js": code(40 + n, 60 + n, 80 + n) for n in range(9)}
C_CODE = {path.replace(".js", ".c"): text for path, text in CODE.items()}
WORKSPACE = {"package.json": json.dumps({"private": True, "workspaces": ["packages/*"]})}


def release(tmp_path, files, name="kiln-1.0.0"):
    write(tmp_path, {f"{name}.tgz": tarball(within(f"{name}/", files))})
    return tmp_path / f"{name}.tgz"


def owned(tmp_path, source=None, own_sources=(), audited="a.js"):
    """List the indexed files of code that the project in `app` takes for its own."""
    if source:
        assert add(tmp_path / "index", source)[0].error is None
    index, root = Index(tmp_path / "index"), tmp_path / "app"
    project = Project(root, own_sources)
    files = [f for n in index.sources for f in index.files_in(n) if f not in index.notices(n)]
    assert files
    return [file.path for file in files if project.owns(file, root / audited, [])]


OWN_RELEASES = {
    "older": (EDITED | package(version="2.0.0"), CODE | package()),
    "much older": (GROWN | package(version="9.0.0"), CODE | package()),
    "much newer": (CODE | package(version="0.1.0"), GROWN | package()),
    "with a src folder": (
        within("src/kiln/", EDITED) | package(),
        within("kiln/", CODE) | package(),
    ),
    "without its tests": (CODE | within("tests/", GROWN) | package(), CODE | package()),
    "with no licence": (EDITED | package(licence=None), CODE),
    "under the GPL": (EDITED | package(licence=GPL), CODE | package(licence=GPL)),
    "of a monorepo": (
        WORKSPACE | within("packages/kiln/", EDITED | package()) | within("packages/b/", GROWN),
        CODE | package(),
    ),
}
NAMESAKES = {
    "one file": (OTHER | {"a.js": CODE["a.js"]} | package(), CODE | package()),
    "one file and nothing else": ({"a.js": CODE["a.js"]} | package(), CODE | package()),
    "a few functions": (
        {path: code(path, path * 2, path * 3) + text[:200] for path, text in CODE.items()}
        | package(),
        CODE | package(),
    ),
    "in a vendor folder": (OTHER | within("vendor/kiln/", CODE | package()) | package(), CODE),
    "in any folder": (OTHER | within("kiln/", CODE | package()) | package(), CODE | package()),
    "in an application": (OTHER | within("libs/kiln/", CODE | package()) | package("app"), CODE),
    "a binding": (CODE | package("node-kiln"), CODE | package()),
    "a binding to C": (within("src/", C_CODE) | package(), C_CODE | package()),
    "another licence": (CODE | package(), CODE | package(licence=GPL)),
    "no licence over the GPL": (
        CODE | OTHER | GROWN | package(licence=None),
        CODE | package(licence=GPL),
    ),
    "another name": (CODE | package("oven"), CODE | package()),
    "another licence in a monorepo": (
        package("app", workspaces=["packages/*"])
        | within("packages/kiln/", CODE | package(licence=GPL)),
        CODE | package(licence=GPL),
    ),
}


@pytest.mark.parametrize(("project", "source"), OWN_RELEASES.values(), ids=OWN_RELEASES)
def test_a_project_s_release_is_its_own(tmp_path, project, source):
    write(tmp_path / "app", project)
    assert owned(tmp_path, release(tmp_path, source))


@pytest.mark.parametrize(("project", "source"), NAMESAKES.values(), ids=NAMESAKES)
def test_a_like_name_does_not_make_a_source_the_project_s_own(tmp_path, project, source):
    commit(tmp_path / "app", project)
    git(tmp_path / "app", "remote", "add", "origin", HOME)
    assert owned(tmp_path, release(tmp_path, source)) == []


def test_a_release_that_another_project_vendors_is_own_and_its_host_is_not(tmp_path):
    write(tmp_path / "app", within("src/kiln/", EDITED) | package(licence=None))
    host = OTHER | within("host/_vendor/kiln/", CODE) | within("host/_vendor/oven/", CODE)
    assert owned(tmp_path, release(tmp_path, host, "host-1.0")) == [
        *within("host/_vendor/kiln/", CODE)
    ]


@pytest.mark.parametrize(
    ("described", "is_own"),
    [(package(), True), ({}, False), (package("oven"), False), (package(licence=GPL), False)],
)
def test_a_project_that_another_carries_with_its_manifest_is_own(tmp_path, described, is_own):
    write(tmp_path / "app", EDITED | package())
    host = OTHER | package("host") | within("src/tools/kiln/", CODE | described)
    expected = [*within("src/tools/kiln/", CODE)] if is_own else []
    found = owned(tmp_path, release(tmp_path, host, "host-1.0.0"))
    assert [path for path in found if path.endswith(".js")] == expected


def test_what_a_project_s_release_vendors_is_not_its_own(tmp_path):
    files = CODE | within("vendor/oven/", OTHER) | package()
    write(tmp_path / "app", files)
    assert owned(tmp_path, release(tmp_path, files)) == list(CODE)


def test_a_tag_outlasts_a_rewrite_and_a_new_licence(tmp_path):
    app, first = tmp_path / "app", CODE | package(licence=GPL)
    tagged = commit(app, first)
    commit(app, {path: code(path) for path in CODE} | OTHER | package(version="2.0.0"))
    assert owned(tmp_path, release(tmp_path, first)) == []
    git(app, "tag", "v1.0.0", tagged)
    assert owned(tmp_path) == list(CODE)


@pytest.mark.parametrize(
    ("home", "is_own"),
    [
        (package(repository={"type": "git", "url": f"git+{HOME}.git"}), True),
        ({"PKG-INFO": f"Metadata-Version: 2.1\nName: kiln\nProject-URL: Source, {HOME}\n"}, True),
        ({"PKG-INFO": f"Metadata-Version: 2.1\nName: kiln\n\nSource: {HOME}\n"}, False),
        (package(repository=f"{HOME}-tools"), False),
    ],
)
def test_a_release_that_names_the_project_s_repository_is_own(tmp_path, home, is_own):
    commit(tmp_path / "app", OTHER | package())
    git(tmp_path / "app", "remote", "add", "origin", HOME)
    assert bool(owned(tmp_path, release(tmp_path, CODE | home))) == is_own


def test_a_revision_is_own_in_a_clone_but_not_where_it_was_merged_in(tmp_path):
    upstream, app = tmp_path / "kiln", tmp_path / "app"
    commit(upstream, CODE)
    git(tmp_path, "clone", "--quiet", upstream, app)
    git(app, "remote", "remove", "origin")
    assert owned(tmp_path, upstream.as_uri()) == list(CODE)
    shutil.rmtree(app)
    commit(app, OTHER | package())
    git(app, "fetch", "--quiet", upstream, "HEAD")
    git(
        app,
        "merge",
        "--quiet",
        "--no-edit",
        "--strategy=ours",
        "--allow-unrelated-histories",
        "FETCH_HEAD",
    )
    assert owned(tmp_path) == []
    git(app, "remote", "add", "origin", upstream.as_uri())
    assert owned(tmp_path) == list(CODE)


@pytest.mark.parametrize(
    "url", ["git@git.example.invalid:Clay/kiln.git", f"git+{HOME}.git@v1", f"{HOME}/"]
)
def test_a_repository_has_one_address(url):
    assert repository_address(url) == repository_address(HOME) == "git.example.invalid/clay/kiln"


def test_the_user_s_word_is_enough(tmp_path):
    write(tmp_path / "app", OTHER)
    assert owned(tmp_path, release(tmp_path, CODE), ["oven"]) == []
    assert owned(tmp_path, own_sources=["kiln"]) == list(CODE)


def test_an_imported_folder_is_not_own_for_its_path_alone(tmp_path):
    write(tmp_path / "app", CODE)
    add(tmp_path / "theirs", tmp_path / "app")
    imported(export(tmp_path / "theirs"), tmp_path / "index")
    assert owned(tmp_path) == list(CODE)
    shutil.rmtree(tmp_path / "app")
    write(tmp_path / "app", OTHER | {"a.js": CODE["a.js"]})
    assert owned(tmp_path) == []
