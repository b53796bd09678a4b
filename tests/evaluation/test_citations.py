"""The benchmark of declared copies must hide each citation, and change nothing else."""

from pathlib import Path

from benchmarks.reach.citations import Citation, citations, copy_uncited
from memlens.packages.popular import popular_packages
from memlens.packages.starter import starter_projects

_C = "/* (c) Acme\n * MIT */\n// v2\nint a;\n/* Taken from\n * Acme */\nint b; /* kept */\n"


def test_citing_comments_are_emptied_and_lines_keep_their_numbers(tmp_path: Path) -> None:
    (folder := tmp_path / "project" / "acme").mkdir(parents=True)
    for name in ("a.c", "b.c"):
        (folder / name).write_text(_C)
    cited = Citation("project", "acme", "", "", "header a.c:5-6", "Acme", "copied", "", "", "acme")

    first, second = copy_uncited(folder.parent, tmp_path / "copy", [cited])

    assert first.read_text() == "\n\n\nint a;\n/*\n*/\nint b; /* kept */\n"
    assert second.read_text() == "\n\n\nint a;\n/* Taken from\n * Acme */\nint b; /* kept */\n"
    assert (folder / "a.c").read_text() == _C


def test_each_citation_says_truly_which_list_has_its_origin() -> None:
    starter = {project.source.partition("@")[0] for project in starter_projects()}
    popular = {package.source.partition("@")[0] for package in popular_packages()}
    for citation in citations():
        entries = set(citation.entries.split())
        assert entries <= starter | popular
        assert (citation.list == "starter") == bool(entries & starter)
        assert bool(citation.list) == bool(entries)
