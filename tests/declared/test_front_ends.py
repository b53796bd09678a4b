"""The gate, the Python functions and the editor, all with no index and no model."""

import pytest

import memlens as library
from tests.declared.conftest import AGPL, OURS, TIDE
from tests.lsp.conftest import start_bare, uri  # noqa: F401
from tests.support import memlens, refusal, write

GATE = "audit", "--model", "none", "--fail-on", "note"


def test_a_gate_fails_on_a_denied_licence_and_otherwise_is_refused(project):
    write(project, {"a.py": f"# Ported from Tidekit\n{TIDE}"})
    assert "would pass any code" in refusal(*GATE)
    write(project, {"a.py": AGPL + TIDE})
    memlens(*GATE, status=1)


def test_python_gives_declarations_but_no_clean_report():
    report = library.check(AGPL + TIDE, "new.py", model="none")
    (finding,) = report.findings
    assert (finding.source.name, finding.source.licence) == (None, "AGPL-3.0-only")
    assert report.examined_lines == 0
    with pytest.raises(library.MemlensError, match="There is no index"):
        library.check(OURS, "new.py", model="none")


async def test_the_editor_shows_them_and_audits_the_workspace(start_bare, uri, project):  # noqa: F811
    write(project, {"a.py": AGPL + TIDE})
    editor = await start_bare({"model": "none"})
    editor.open(uri, "start();\n")
    assert await editor.settled(uri) == []
    editor.change(uri, "start();\n// From https://stackoverflow.com/a/1234567\nstop();\n")
    (diagnostic,) = await editor.settled(uri)
    assert (diagnostic.code, diagnostic.range.start.line) == ("declared", 1)
    await editor.command("memlens.auditWorkspace")
    await editor.until(lambda: editor.findings and editor.findings.state == "done")
    assert any(row.uri.endswith("/a.py") for row in editor.findings.findings)
