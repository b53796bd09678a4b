import json
import shutil

import pytest
from click.testing import CliRunner

from memlens.cli.index import index as index_command
from memlens.config.settings import Settings
from memlens.index.searcher import open_searcher
from memlens.packages import registries
from memlens.packages.starter import starter_projects
from tests.copies.samples import KILN, TIDES, add, found, indexed, tarball
from tests.copies.stored import abouts, execute, export, imported, without_notices
from tests.support import write


@pytest.fixture
def downloads(monkeypatch):
    """Stand in for the registries: every package has the `files`, and requests are `asked`."""
    state = {"files": {"package/kiln.js": KILN}, "asked": []}

    def download(purl, folder):
        state["asked"].append(purl)
        write(folder, {"a.tgz": tarball(state["files"])})
        return purl._replace(version=purl.version or "1.0.0"), folder / "a.tgz"

    monkeypatch.setattr(registries, "download_package", download)
    return state


def run(index, *arguments):
    return CliRunner().invoke(index_command, [*arguments, "--index", str(index)])


def test_add_with_no_source_refreshes_what_it_can_reach_and_names_the_rest(tmp_path, downloads):
    index = indexed(tmp_path, tides={"a.py": TIDES}, gone={"a.py": TIDES})
    starter = registries.parse(starter_projects()[0].source)
    add(index, starter.to_string(), licence="MIT")
    without_notices(index)
    shutil.rmtree(tmp_path / "gone")
    assert len(json.loads(run(index, "list", "--format", "json").stdout)["needs_refresh"]) == 3
    result = run(index, "add")
    assert result.exit_code == 2 and f"Cannot refresh {tmp_path / 'gone'}" in result.stderr
    assert downloads["asked"] == [starter, starter] and starter.qualifiers["file_name"]
    assert [(a.name, a.has_current_notices, a.stated_licence) for a in abouts(index)] == [
        ("gone", False, None),
        ("tides", True, None),
        (starter.name, True, "MIT"),
    ]
    assert "licence reading needs: gone." in " ".join(run(index, "list").stdout.split())
    assert run(index, "remove", "gone").exit_code == 0
    assert "No source needs a refresh" in run(index, "add").stdout


def test_a_named_package_is_fetched_again_only_if_it_lacks_its_notices(tmp_path, downloads):
    add(index := tmp_path / "index", "pkg:npm/kiln", licence="MIT")
    assert add(index, "pkg:npm/kiln@1.0.0")[0].was_there
    without_notices(index)
    (outcome,) = add(index, "pkg:npm/kiln@1.0.0")
    assert outcome.about.has_current_notices and outcome.about.stated_licence == "MIT"
    assert len(downloads["asked"]) == 2 and len(execute(index, "SELECT id FROM sources")) == 1


def test_a_namesake_in_another_registry_does_not_replace_a_package(tmp_path, downloads):
    add(index := tmp_path / "index", "pkg:npm/kiln@1.0.0")
    without_notices(index)
    downloads["files"] = {"package/a.py": TIDES}
    assert "other code under that name" in run(index, "add", "pkg:npm/kiln@1.0.0").stderr
    assert found(index, "a.js", KILN) and not found(index, "a.py", TIDES)


def test_no_registry_is_asked_for_a_package_that_may_be_private(tmp_path, downloads):
    add(index := tmp_path / "index", "pkg:npm/kiln@1.0.0")
    without_notices(index)
    assert "Add it again as you did before" in run(index, "add").stderr
    assert len(downloads["asked"]) == 1


def test_an_interrupted_refresh_of_a_package_stops_no_audit(tmp_path, downloads):
    add(index := tmp_path / "index", "pkg:npm/kiln@1.0.0")
    execute(index, "INSERT INTO sources (location) VALUES ('pkg:npm/kiln@1.0.0')")
    assert len(open_searcher(Settings(index=str(index))).sources) == 1


def test_an_imported_package_is_refreshed_but_not_another_machine_s_path(tmp_path, downloads):
    index, other = indexed(tmp_path, tides={"a.py": TIDES}), tmp_path / "other"
    add(index, "pkg:npm/kiln@1.0.0")
    without_notices(index)
    imported(export(index), other)
    assert "another machine's" in run(other, "add").stderr
    add(other, "pkg:npm/kiln@1.0.0")
    assert [about.has_current_notices for about in abouts(other)] == [False, True]
    add(other, tmp_path / "tides")
    assert [about.has_current_notices for about in abouts(other)] == [True, True]
