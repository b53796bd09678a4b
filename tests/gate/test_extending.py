"""`extend`: how files combine, what an extended one may not do, and changes to it."""

import os
import shutil

import pytest

from memlens.base.errors import MemlensError
from memlens.base.storage import config_dir
from memlens.config.settings import Licences, load_settings
from tests.copies.samples import TIDES
from tests.gate.conftest import copies, gate, run_gate
from tests.support import commit, git, write

ALLOWING = '[licences]\nallow = ["GPL-3.0-only"]\n'
DENYING = '[licences]\ndeny = ["GPL-*"]\n'
WARY = "--diff", "HEAD", "--no-self-approval"


def loaded(folder):
    return load_settings(folder, {}, "flags")


def exemptions(*flags):
    report = gate(*flags)
    found = [f"{one['path']}: {one['message']}" for one in report["diff"]["exemptions"]]
    assert report["gate"]["failed"] == bool(found)
    return found


def test_a_chain_is_combined_and_each_path_starts_from_its_own_file(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    lists = 'include = ["{0}"]\nexclude = ["{0}"]\nown_sources = ["{0}"]\n'
    top = 'fpr = 0.2\nmodel = "./m"\nreference = "r"\nindex = "index"\n' + lists.format("a")
    files = {
        "home/org/top.toml": top + '[licences]\nallow = ["MIT", "ISC"]\ndeny = ["GPL-*"]',
        "home/team.toml": 'extend = "org/top.toml"\n[licenses]\nallow = ["MIT"]'.encode("utf-16"),
        "app/pyproject.toml": '[tool.memlens]\nextend = "~/team.toml"\nfpr = 0.1\nmodel = "x"\n'
        + lists.format("b")
        + 'licences.deny = ["MPL-*"]',
    }
    write(tmp_path, files)
    found = loaded(tmp_path / "app")
    assert (found.fpr, found.model, found.reference) == (0.1, "x", ())
    assert found.index == str(tmp_path / "home/org/index")
    assert (found.include, found.exclude, found.own_sources) == (("b",), ("a", "b"), ("a", "b"))
    assert found.licences == Licences(("MIT",), ("GPL-*", "MPL-*"))


def test_patterns_start_from_the_project(tmp_path):
    files = {"memlens.toml": 'extend = "org/p.toml"', "org/p.toml": 'exclude = ["/a.py"]'}
    write(tmp_path, files | {"a.py": TIDES, "org/a.py": TIDES})
    assert copies() == [("org/a.py", 1)]


@pytest.mark.parametrize(
    ("value", "other", "cause"),
    [
        ('"absent.toml"', "", "absent.toml, which is missing"),
        ('"."', "", "is not a file"),
        ('"./memlens.toml"', "", "cycle"),
        ('"org/p.toml"', 'extend = "../memlens.toml"', "cycle"),
        ('"org/p.toml"', "fpr = 7", "p.toml: `fpr` must be"),
        ('"org/p.toml"', "format = 9", "p.toml has format 9"),
        ('"org/p.toml"', 'index = "https://127.0.0.1:1"', "p.toml: `index` names a server"),
        pytest.param('"org/p.toml"', "#" * 1_000_001, "over 1,000,000 bytes", id="large"),
        ('"org/pyproject.toml"', "", "has no [tool.memlens]"),
        *((v, "", "one local file") for v in ('"https://a/b"', "'\\\\a\\b'", '["a"]', '""')),
    ],
)
def test_what_cannot_be_extended_is_an_error(tmp_path, value, other, cause):
    files = {"memlens.toml": f"extend = {value}", "org/p.toml": other, "org/pyproject.toml": ""}
    write(tmp_path, files)
    result = run_gate()
    assert result.exit_code == 2 and cause in result.stderr


def test_it_has_the_trust_of_the_file_that_names_it(tmp_path, caplog):
    shared = config_dir() / "shared.toml"
    shared.write_text('execute = true\njudge = "j"\njudge_url = "http://127.0.0.1:1"\nfpr = 0.2')
    write(tmp_path, {"memlens.toml": f"extend = '{shared}'"})
    found = loaded(tmp_path)
    assert (found.execute, found.judge_url, found.fpr) == (False, "", 0.2)
    assert "shared.toml: `execute` is ignored" in caplog.text
    write(config_dir(), {"memlens.toml": 'extend = "shared.toml"'})
    assert loaded(None).execute
    shared.unlink()
    with pytest.raises(MemlensError, match="is missing"):
        loaded(None)


def test_the_staged_version_is_read(tmp_path):
    commit(tmp_path, {"memlens.toml": 'extend = "org/p.toml"'})
    write(tmp_path, {"org/p.toml": DENYING, "a.py": TIDES})
    assert "p.toml, which is missing. With --staged" in run_gate("--staged").stderr
    git(tmp_path, "add", "--all")
    write(tmp_path, {"org/p.toml": ALLOWING})
    assert gate("--staged")["gate"]["failed"] and not gate()["gate"]["failed"]
    git(tmp_path, "add", "--all")
    shutil.rmtree(tmp_path / "org")
    assert not gate("--staged")["gate"]["failed"]


@pytest.mark.parametrize("naming", ["memlens.toml", "app/pyproject.toml", "user's"])
def test_a_change_to_it_is_an_approval(tmp_path, naming):
    extending = f"[tool.memlens]\nextend = '{tmp_path / 'one.cfg'}'"
    naming = config_dir() / "memlens.toml" if naming == "user's" else naming
    commit(tmp_path, {naming: extending, "one.cfg": 'extend = "two"', "two": DENYING})
    write(tmp_path, {"two": f"# Ours\n{DENYING}", "unused.toml": ALLOWING})
    assert not exemptions(*WARY)
    write(tmp_path, {"two": ALLOWING})
    (message,) = exemptions(*WARY)
    assert message.startswith("two: licences is now")
    git(tmp_path, "add", "--all")
    assert exemptions("--staged", "--no-self-approval") == [message]


@pytest.mark.parametrize(("link", "extended"), [("org", "org/p.toml"), ("p.toml", "p.toml")])
def test_so_is_turning_a_link_to_it(tmp_path, link, extended):
    def point_at(folder):
        (tmp_path / link).unlink(missing_ok=True)
        (tmp_path / link).symlink_to(folder if link == "org" else f"{folder}/p.toml")

    point_at("strict")
    files = {"strict/p.toml": DENYING, "lax/p.toml": "", "memlens.toml": f'extend = "{extended}"'}
    commit(tmp_path, files)
    write(tmp_path, {"strict/p.toml": ""})
    assert exemptions(*WARY)[0].startswith("strict/p.toml: licences is now unset")
    point_at("lax")
    assert exemptions(*WARY) == [f"{link}: settings are read from here, and it changed"]


def test_and_so_is_moving_its_submodule(tmp_path):
    commit(tmp_path, {"memlens.toml": 'extend = "org/p.toml"'})
    commit(tmp_path / "org", {"p.toml": DENYING})
    assert not exemptions(*WARY)  # as a pipeline clones it
    commit(tmp_path, {})
    commit(tmp_path / "org", {"p.toml": ALLOWING})
    assert exemptions(*WARY) == ["org: settings are read from here, and it changed"]
    write(tmp_path, {"a.py": TIDES})
    git(tmp_path, "add", "a.py")
    assert gate("--staged")["gate"]["failed"]
    git(tmp_path, "add", "org")
    assert not gate("--staged")["gate"]["failed"]


def test_another_program_s_values_are_not_shown(tmp_path):
    commit(tmp_path, {"docs/memlens.toml": 'extend = "../keys.toml"'})
    write(tmp_path, {"keys.toml": f'token = "{(secret := os.urandom(8).hex())}"'})
    (message,) = exemptions(*WARY)
    assert secret not in message
