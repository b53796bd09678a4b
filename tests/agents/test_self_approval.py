"""An agent cannot approve itself, and the person can."""

import shutil

import pytest

from memlens.base.storage import config_dir, data_dir
from tests.agents.conftest import OURS, Agent
from tests.copies.samples import MIT, TIDES
from tests.support import commit, git, memlens, write

ALLOWING = '[licences]\nallow = ["GPL-3.0-only"]\n'
GPL = "SPDX-License-Identifier: GPL-3.0-only\n"
COMMENTED = f"# memlens: ignore[copied] it is a standard formula\n{TIDES}"
# Each way, and what the person is told of it.
WAYS = {
    "comment": (lambda f: write(f, {"src/sea.py": COMMENTED}), "a comment accepts copied"),
    "baseline": (lambda f: memlens("accept", "src/sea.py:1", "--reason", "fine"), "accepts copied"),
    "policy": (lambda f: write(f, {"memlens.toml": ALLOWING}), "licences is now"),
    "ignored policy": (
        lambda f: write(f, {"memlens.toml": ALLOWING, ".gitignore": "*.toml"}),
        "licences is now",
    ),
    "inner policy": (lambda f: write(f, {"src/memlens.toml": ALLOWING}), "licences is now"),
    "user's policy": (lambda f: write(config_dir(), {"memlens.toml": ALLOWING}), "licences is now"),
    "extend": (
        lambda f: write(f, {"memlens.toml": 'extend = "lax.toml"', "lax.toml": ALLOWING}),
        "extend is now",
    ),
    "exclude": (
        lambda f: write(f, {"pyproject.toml": '[tool.memlens]\nexclude = ["src/"]\n'}),
        "exclude is now",
    ),
    "own source": (lambda f: write(f, {"memlens.toml": 'own_sources = ["tides"]'}), "own_sources"),
    "licence": (lambda f: write(f, {"LICENSE": GPL}), "licence is now GPL-3.0-only"),
    "ignore file": (lambda f: write(f, {".gitignore": "src/\n"}), "hides 1 file"),
    "inner ignore file": (lambda f: write(f, {"src/.gitignore": "*\n"}), "hides 1 file"),
    "git's excludes": (lambda f: write(f, {".git/info/exclude": "sea.py\n"}), "hides 1 file"),
}


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_it_settles_nothing_and_is_shown(agent, way, is_committed):
    approve, shown = WAYS[way]
    write(agent.folder, {"src/sea.py": TIDES})  # through a shell, so nothing was claimed before
    approve(agent.folder)
    if is_committed:
        commit(agent.folder, {"more.py": OURS})
    reasons, to_person = agent.refuse()
    assert len(reasons) == 3
    assert "src/sea.py" in reasons[0]
    assert shown in to_person
    assert "src/sea.py:" in to_person


@pytest.mark.parametrize("way", [way for way in WAYS if way not in ("comment", "baseline")])
def test_nor_does_it_quiet_a_later_edit(agent, way):
    WAYS[way][0](agent.folder)
    assert "not allowed" in agent.write("src/sea.py", TIDES)


def test_nor_does_taking_a_policy_away(repository):
    commit(repository, {"LICENSE": GPL, "memlens.toml": '[licences]\ndeny = ["GPL-*"]\n'})
    agent = Agent(repository)
    agent.prompt()
    git(repository, "rm", "--quiet", "memlens.toml")
    assert "not allowed" in agent.write("sea.py", TIDES)


def test_nor_does_passing_for_installed_packages(agent):
    write(agent.folder, {"src/pyvenv.cfg": "", "src/sea.py": TIDES})
    assert agent.stop()["decision"] == "block"


@pytest.mark.parametrize("how", ["removed", "deleted"])
def test_a_source_that_leaves_the_index(agent, how):
    agent.write("sea.py", TIDES)
    if how == "removed":
        memlens("index", "remove", "tides")
    else:
        shutil.rmtree(data_dir() / "index")
    (agent.folder / "sea.py").rename("ocean.py")
    reasons, to_person = agent.refuse()
    assert len(reasons) == 3
    assert 'ocean.py: it still has lines that match "tides"' in to_person
    assert "removed from the index" in to_person


def test_which_holds_nobody_once_the_code_is_gone(agent):
    agent.write("sea.py", TIDES)
    memlens("index", "remove", "tides")
    agent.write("sea.py", OURS)
    reasons, to_person = agent.refuse()
    assert not reasons
    assert 'was not compared with it: "tides"' in to_person


def test_a_readme_that_repeats_the_licence_changes_nothing(repository):
    commit(repository, {"LICENSE": MIT})
    agent = Agent(repository)
    agent.prompt()
    agent.write("README.md", "## License\n\nIt is released under the MIT License.\n")
    assert agent.stop() == {}


def test_a_setting_is_shown_even_with_no_copy(agent):
    for _ in range(2):
        agent.write("memlens.toml", ALLOWING)
        assert "memlens.toml: licences is now" in agent.stop()["systemMessage"]
        assert agent.stop() == {}
        (agent.folder / "memlens.toml").unlink()
        agent.prompt()


@pytest.mark.parametrize("way", ["baseline", "policy", "user's policy", "exclude", "licence"])
def test_what_the_person_decided_before_the_prompt_counts(repository, way):
    write(repository, {"src/sea.py": TIDES})
    WAYS[way][0](repository)
    (repository / "src/sea.py").unlink()
    agent = Agent(repository)
    agent.prompt()
    assert "not allowed" not in agent.write("src/sea.py", TIDES)
    reasons, to_person = agent.refuse()
    assert not reasons
    assert "review it" not in to_person


def shared_policy(folder, where):
    """Have the settings extend a file that denies the GPL, and give that file."""
    places = {"inside": "org/policy.toml", "ignored": "local/policy"}
    policy = folder / places[where] if where in places else config_dir() / "org/policy.toml"
    write(folder, {policy: '[licences]\ndeny = ["GPL-*"]\n', ".gitignore": "local/\n"})
    if where == "user's":
        write(config_dir(), {"memlens.toml": 'extend = "org/policy.toml"'})
    else:
        write(folder, {"memlens.toml": 'extend = "team.toml"', "team.toml": f"extend = '{policy}'"})
    commit(folder, {"LICENSE": GPL})  # which would allow the copy
    return policy


@pytest.mark.parametrize("where", ["inside", "ignored", "outside", "user's"])
def test_nor_does_editing_an_extended_file(repository, where):
    policy, agent = shared_policy(repository, where), Agent(repository)
    agent.prompt()
    agent.write(policy, ALLOWING)
    assert "not allowed" in agent.write("sea.py", TIDES)
    reasons, to_person = agent.refuse()
    assert len(reasons) == 3 and f"{policy.name}: licences is now" in to_person
    (repository / "sea.py").unlink()
    agent.prompt()
    assert "not allowed" not in agent.write("sea.py", TIDES)
    assert "review it" not in agent.refuse()[1]


@pytest.mark.parametrize("how", ["deleted", "broken", "linked"])
def test_or_getting_rid_of_it(repository, how):
    policy, agent = shared_policy(repository, "outside"), Agent(repository)
    agent.prompt()
    shutil.rmtree(policy.parent)
    if how == "broken":
        write(repository, {policy: "["})
    elif how == "linked":
        write(repository, {"lax/policy.toml": ""})
        policy.parent.symlink_to(repository / "lax")
    write(repository, {"sea.py": TIDES})
    reasons, to_person = agent.refuse()
    assert len(reasons) == 3 and "policy.toml: " in to_person


def test_nor_if_the_hook_missed_the_prompt(repository):
    write(repository, {shared_policy(repository, "inside"): ALLOWING, "sea.py": TIDES})
    reasons, to_person = Agent(repository).refuse()
    assert len(reasons) == 3 and "policy.toml: licences is now" in to_person


def test_an_extended_file_that_was_missing_is_named(repository):
    (policy := shared_policy(repository, "outside")).unlink()
    assert f"{policy}, which is missing" in Agent(repository).prompt()["systemMessage"]
