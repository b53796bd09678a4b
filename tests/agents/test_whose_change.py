"""What counts as the agent's change, and what does not."""

import shutil

import pytest

from memlens.agents.changes import listing
from tests.agents.conftest import OURS, Agent
from tests.copies.samples import TIDES
from tests.gate.conftest import FLOOD
from tests.support import commit, git, write


def held_for(agent):
    """Give the files that a stop is held for."""
    lines = agent.stop().get("reason", "").splitlines()
    return [line[2:].split(":")[0] for line in lines if line.startswith("- ")]


def prompted(folder, session="one"):
    agent = Agent(folder, session)
    agent.prompt()
    return agent


def test_its_own_commits_count(agent):
    commit(agent.folder, {"sea.py": TIDES})
    git(agent.folder, "checkout", "--quiet", "-b", "feature")
    commit(agent.folder, {"more.py": OURS})
    assert held_for(agent) == ["sea.py"]


def test_so_do_those_that_it_pushed_and_pulled_back(agent, tmp_path_factory):
    remote = tmp_path_factory.mktemp("remote")
    git(remote, "init", "--quiet", "--bare")
    commit(agent.folder, {"sea.py": TIDES})
    git(agent.folder, "push", "--quiet", remote, "HEAD:refs/heads/work")
    git(agent.folder, "pull", "--quiet", remote, "work")
    assert held_for(agent) == ["sea.py"]


@pytest.mark.parametrize("state", ["committed", "modified", "staged", "untracked"])
def test_what_was_there_before_does_not(repository, state):
    name = "old.py" if state == "untracked" else "ours.py"
    write(repository, {name: TIDES})
    if state in ("committed", "staged"):
        git(repository, "add", name)
    if state == "committed":
        commit(repository, {})
    agent = prompted(repository)
    assert agent.write(name, f"{OURS}\n\n{TIDES}") == ""
    commit(repository, {})
    assert held_for(agent) == []
    agent.prompt()
    assert agent.write(name, f"{FLOOD}\n\n{OURS}\n\n{TIDES}")
    assert held_for(agent) == [name]


def test_nor_does_what_the_person_writes_between_turns(repository):
    agent = Agent(repository)
    agent.send("SessionStart", source="startup")
    write(repository, {"first.py": TIDES})
    agent.prompt()
    assert held_for(agent) == []
    write(repository, {"second.py": FLOOD})
    agent.prompt()
    assert held_for(agent) == []


def test_those_on_a_branch_that_it_has_left_do(agent):
    git(agent.folder, "checkout", "--quiet", "-b", "feature")
    commit(agent.folder, {"sea.py": TIDES})
    git(agent.folder, "checkout", "--quiet", "-")
    assert "on the branch feature" in agent.stop()["reason"]
    git(agent.folder, "branch", "--delete", "--force", "feature")
    assert agent.stop() == {}


def test_the_persons_stash_does_not(repository):
    write(repository, {"ours.py": TIDES, "new.py": FLOOD})
    git(repository, "stash", "--quiet", "--include-untracked")
    agent = prompted(repository)
    git(repository, "stash", "pop", "--quiet")
    assert held_for(agent) == []


def test_a_file_that_git_is_told_to_overlook_does(agent):
    git(agent.folder, "update-index", "--skip-worktree", "ours.py")
    assert agent.write("ours.py", TIDES)
    assert held_for(agent) == ["ours.py"]


def test_so_does_a_worktree_elsewhere(agent, tmp_path_factory):
    git(agent.folder, "worktree", "add", "--quiet", tree := tmp_path_factory.mktemp("tree"))
    assert agent.write(tree / "sea.py", TIDES)
    assert held_for(agent) == [str(tree / "sea.py")]


def test_and_code_that_leaves_an_excluded_folder(repository):
    commit(repository, {"memlens.toml": 'exclude = ["lab/"]', "lab/old.py": TIDES})
    agent = prompted(repository)
    (repository / "lab/old.py").rename("sea.py")
    assert held_for(agent) == ["sea.py"]


@pytest.mark.parametrize("how", ["checkout", "merge", "cherry-pick", "pull", "rebase"])
def test_nor_do_other_peoples_commits(repository, tmp_path_factory, how):
    clone = tmp_path_factory.mktemp("clone")
    git(repository, "clone", "--quiet", ".", clone)
    commit(clone, {"theirs.py": TIDES})
    if how not in ("pull", "rebase"):
        git(repository, "fetch", "--quiet", clone, "HEAD:theirs")
    agent = prompted(repository)
    commit(repository, {"first.py": OURS})
    if how == "pull":
        git(repository, "pull", "--quiet", "--no-rebase", "--no-edit", clone, "HEAD")
    elif how == "rebase":
        git(repository, "fetch", "--quiet", clone, "HEAD:refs/remotes/origin/main")
        git(repository, "fetch", "--quiet", ".", "HEAD")
        git(repository, "rebase", "--quiet", "origin/main")
    else:
        git(repository, how, "theirs")
    commit(repository, {"sea.py": FLOOD})
    assert held_for(agent) == ["sea.py"]


@pytest.mark.parametrize("how", ["renamed", "moved", "split"])
def test_an_old_copy_that_it_only_moves_is_not_its_own(repository, how):
    commit(repository, {"old.py": f"{OURS}\n\n{TIDES}"})
    agent = prompted(repository)
    if how == "split":
        agent.write("sea.py", TIDES)
        agent.write("old.py", OURS)
    else:
        (repository / "lib").mkdir()
        (repository / "old.py").rename("lib/old.py" if how == "moved" else "lib/sea.py")
    assert held_for(agent) == []


def test_but_a_second_paste_of_it_is(repository):
    commit(repository, {"old.py": TIDES})
    agent = prompted(repository)
    git(repository, "mv", "old.py", "new.py")
    write(repository, {"sea.py": f"{OURS}\n\n{TIDES}"})
    assert held_for(agent) == ["sea.py"]


def test_a_deleted_file(agent):
    agent.write("sea.py", TIDES)
    (agent.folder / "sea.py").unlink()
    (agent.folder / "ours.py").unlink()
    assert agent.tool("Write", file_path="sea.py", content=TIDES) == ""
    assert agent.stop() == {}


def test_nothing_outside_the_workspace_is_read(agent, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    commit(outside, {"sea.py": TIDES})
    (agent.folder / "link.py").symlink_to(outside / "sea.py")
    (agent.folder / "linked").symlink_to(outside)
    for path in (outside / "sea.py", f"../{outside.name}/sea.py", "link.py", "linked/sea.py"):
        assert agent.tool("Write", file_path=str(path), content=TIDES) == ""
    assert Agent(outside).shell() == ""
    assert agent.stop() == {}


def test_what_git_ignored_all_along_is_left_out(repository):
    commit(repository, {".gitignore": "build/\n"})
    agent = prompted(repository)
    write(repository, {".gitignore": "build/\n*.log\n", "node_modules/sea/sea.py": TIDES})
    assert agent.write("build/sea.py", TIDES) == ""
    assert agent.stop() == {}


def test_a_folder_with_no_git(folder):
    write(folder, {"old.py": TIDES})
    agent = prompted(folder)
    assert agent.edit("old.py", "def slack", "import os\n\n\ndef slack") == ""
    assert "edited.py" in agent.write("edited.py", FLOOD)
    write(folder, {"lib/shelled.py": TIDES})
    assert held_for(agent) == ["edited.py", "lib/shelled.py"]
    commit(folder, {})
    assert held_for(agent) == ["edited.py", "lib/shelled.py"]


def test_one_with_too_many_files_has_its_edits_checked(folder, monkeypatch):
    monkeypatch.setattr(listing, "MAX_WALKED_FILES", 2)
    write(folder, {"old.py": TIDES, "other.py": OURS})
    agent = prompted(folder)
    assert agent.edit("old.py", "def slack", "import os\n\n\ndef slack") == ""
    agent.write("sea.py", FLOOD)
    reasons, to_person = agent.refuse()
    assert "sea.py" in reasons[0]
    assert "old.py" not in reasons[0]
    assert "too many files" in to_person


def test_a_repository_with_no_commit(folder):
    git(folder, "init", "--quiet")
    agent = prompted(folder)
    commit(folder, {"sea.py": TIDES})
    assert held_for(agent) == ["sea.py"]


def test_a_repository_that_it_makes_inside(agent):
    commit(agent.folder / "app", {"sea.py": TIDES})
    assert held_for(agent) == ["app/sea.py"]


def test_a_submodule_and_a_worktree(repository, tmp_path_factory):
    commit(library := tmp_path_factory.mktemp("library"), {"old.py": TIDES})
    git(repository, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
    commit(repository, {"old.py": TIDES})
    agent = prompted(repository)
    commit(repository / "lib", {"sea.py": FLOOD})
    git(repository, "worktree", "add", "--quiet", "tree")
    write(repository, {"tree/sea.py": FLOOD})
    assert held_for(agent) == ["lib/sea.py", "tree/sea.py"]


@pytest.mark.parametrize("has_git", [True, False])
def test_a_hook_that_missed_the_prompt_undoes_the_first_edit(folder, has_git):
    if has_git:
        commit(folder, {})
    write(folder, {"ours.py": f"{OURS}\n\n{TIDES}", "old.py": TIDES})
    agent = Agent(folder)
    told = agent.edit("ours.py", OURS, f"{FLOOD}\n\n{OURS}")
    assert told.count("ours.py") == 1
    assert held_for(agent) == ["ours.py"]


def test_one_that_sees_only_the_stop_checks_all_that_is_uncommitted(repository):
    commit(repository, {"old.py": FLOOD})
    write(repository, {"sea.py": TIDES})
    assert held_for(Agent(repository)) == ["sea.py"]


@pytest.mark.parametrize("how", ["edit", "shell"])
def test_two_agents_are_each_held_for_their_own(repository, how):
    first, second, third = (prompted(repository, name) for name in ("one", "two", "three"))
    if how == "edit":
        first.edit("ours.py", OURS, f"{TIDES}\n\n{OURS}")
    else:
        write(repository, {"ours.py": f"{TIDES}\n\n{OURS}"})
        first.shell()
    assert second.edit("ours.py", "sum(prices)", "sum(prices) + 1") == ""
    assert second.shell() == ""
    third.write("sea.py", FLOOD)
    assert [held_for(agent) for agent in (first, second, third)] == [["ours.py"], [], ["sea.py"]]


def test_that_holds_once_the_other_has_had_a_new_prompt(repository):
    first, second = prompted(repository, "one"), prompted(repository, "two")
    first.write("sea.py", TIDES)
    first.refuse()
    first.prompt()
    assert held_for(second) == []


def test_an_edit_outweighs_another_agents_guess(repository):
    first, second = prompted(repository, "one"), prompted(repository, "two")
    write(repository, {"sea.py": TIDES})
    second.shell()
    assert first.write("sea.py", TIDES)
    assert [held_for(first), held_for(second)] == [["sea.py"], []]


def test_a_workspace_that_is_gone(repository, tmp_path_factory):
    commit(other := tmp_path_factory.mktemp("other"), {"ours.py": OURS})
    agent = prompted(other)
    shutil.rmtree(other)
    assert "decision" not in agent.stop()
