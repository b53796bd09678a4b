from pathlib import Path

from memlens.source.discovery import Skipped, discover
from memlens.syntax.outline import is_code
from tests.support import git, write


def found(*roots):
    items = discover(map(Path, roots), is_code)
    return [f"skipped {i.path}" if isinstance(i, Skipped) else i.as_posix() for i in items]


def test_ignore_rules_nest_and_negate(tmp_path):
    rules = {".gitignore": "build/\n*.gen.py\n[\n", "src/.gitignore": "!kept.gen.py\n"}
    names = ["a.py", "a.gen.py", "build/b.py", "src/kept.gen.py", "src/lost.gen.py", "notes.txt"]
    write(tmp_path, rules | dict.fromkeys(names, ""))
    assert found(".") == ["a.py", "src/kept.gen.py"]
    git(tmp_path, "init")
    write(tmp_path, {".git/hook.py": ""})
    assert found(".") == ["a.py", "src/kept.gen.py"]
    assert found("src") == ["src/kept.gen.py"]


def test_a_named_path_is_never_ignored_and_never_listed_twice(tmp_path):
    write(tmp_path, {".gitignore": "build/\n", "build/b.py": "", "a.py": ""})
    git(tmp_path, "init")
    assert found("build", "a.py", ".") == ["build/b.py", "a.py"]


def test_link_loops_and_installed_packages_are_skipped_aloud(tmp_path):
    write(tmp_path, {"node_modules/x.js": "", "env/pyvenv.cfg": "", "env/y.py": ""})
    (tmp_path / "loop").symlink_to(tmp_path)
    assert found(".") == ["skipped env", "skipped loop", "skipped node_modules"]
